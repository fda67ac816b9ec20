"""Each thing that can go wrong, and striking with it while a trap holds an activity."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass
from email.utils import parsedate_to_datetime
from pathlib import Path
from random import Random
from threading import Event

import psutil

from tests.soak.client import PATIENCE_SECONDS, Stuck, attempts, send
from tests.soak.processes import holder_of
from tests.soak.script import OF_LINKS, OF_THE_DAEMON, Aim
from tests.soak.traps import Trap
from tests.soak.world import World

_CLOCK_OFFSETS = (-3600, 0, 90, 3600, 25 * 3600)


class Missed(Exception):
    """There was nothing to hit."""


@dataclass
class Strike:
    """Each fault is a method, which yields once it has taken effect and then puts things right."""

    _world: World
    _aim: Aim
    _target: str
    _trap: Trap
    _random: Random

    def when_held(self, step: Callable[[], str | None], is_over: Event) -> None:
        """`step` asks the daemon what the activity is doing, which is None if nothing."""
        try:
            self._strike(step, is_over)
        except Missed:
            self._world.record.note("missed", calls=self._trap.git_calls, **self._about)
        finally:
            self._trap.close()

    def _strike(self, step: Callable[[], str | None], is_over: Event) -> None:
        while not (caught := self._trap.caught):
            if is_over.wait(0.01):
                raise Missed
        self._session = caught["session"]
        with self._alone():
            if not (doing := step() or time.sleep(0.2) or step()):
                raise Missed
            self._began = time.monotonic()
            with contextmanager(getattr(self, self._aim.fault))():
                fields = {"began": self._began, "step": doing, **caught, **self._about}
                self._world.record.note("fault", **fields)
                self._trap.release()

    def kill_worker(self) -> Iterator[None]:
        yield self._kill_holder(self._world.on_targets(f"workers/{self._session}/worker.lock"))

    def kill_agent(self) -> Iterator[None]:
        yield self._kill_holder([self._world.records / f"{self._session}.pid"])

    def kill_job(self) -> Iterator[None]:
        yield self._kill(self._trap.job())

    def kill_daemon(self) -> Iterator[None]:
        yield self._world.daemon.kill()
        self._start_daemon()

    def stop_daemon(self) -> Iterator[None]:
        yield self._world.daemon.process.terminate()
        self._world.daemon.process.wait(PATIENCE_SECONDS)
        self._start_daemon()

    def cut_link(self) -> Iterator[None]:
        yield self._proxy().cut()

    def freeze_link(self) -> Iterator[None]:
        proxy = self._proxy()
        yield proxy.freeze()
        self._linger()
        proxy.restore()

    def lose_host(self) -> Iterator[None]:
        """Its link goes silent, and is then cut. New connections fail meanwhile."""
        proxy = self._proxy()
        proxy.refusing = True
        yield proxy.freeze()
        self._linger()
        proxy.cut()
        proxy.restore()

    def fill_disk(self) -> Iterator[None]:
        target = self._random.choice(["local", self._target, self._target])
        if target == "local":
            # SQLite reuses its write-ahead log, which would hide a short spell from the store.
            path = self._world.daemon.locations.database
            with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path)) as store:
                store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with self._world.disks[target].full(but=self._random.choice([0, 0, 2**14])):
            self._began = time.monotonic()
            yield
            self._linger()

    def jump_clock(self) -> Iterator[None]:
        """It stays where it lands. The `Date` of an answer shows that the daemon has seen it."""
        offset = self._random.choice([n for n in _CLOCK_OFFSETS if n != self._world.clock.offset])
        self._world.clock.set(offset)
        reply = send(self._world.daemon, "GET", "/workspaces")
        seen = reply and parsedate_to_datetime(reply.headers["Date"]).timestamp()
        if not seen or abs(seen - time.time() - offset) > 30:
            raise Missed
        yield

    @property
    def _about(self) -> dict:
        return {"target": self._target, **asdict(self._aim)}

    def _alone(self):
        """Faults may overlap, but not two on one thing."""
        fault, locks = self._aim.fault, self._world.locks
        if fault in OF_THE_DAEMON:
            return locks["daemon"]
        if fault in OF_LINKS:
            return locks[self._target]
        return locks.get(fault, nullcontext())

    def _proxy(self):
        proxy = self._world.stations[self._target].sshd.proxy
        if not proxy.open_connections:
            raise Missed
        return proxy

    def _kill_holder(self, pid_files: list[Path]) -> None:
        self._kill(next(filter(None, map(holder_of, pid_files)), None))

    def _kill(self, process: psutil.Process | None) -> None:
        self._began = time.monotonic()
        if process is None:
            raise Missed
        try:
            process.kill()
        except psutil.NoSuchProcess:
            raise Missed from None

    def _start_daemon(self) -> None:
        daemon = self._world.daemon
        for _ in attempts("the daemon to start"):
            # It may refuse to, on a full disk.
            with suppress(AssertionError):
                daemon.start()
                return
            daemon.kill()

    def _linger(self) -> None:
        time.sleep(self._random.uniform(0.2, 1.5))


def stop_daemon(world: World) -> None:
    stopped = world.daemon.mj("daemon", "stop", timeout=PATIENCE_SECONDS)
    if stopped.returncode:
        raise Stuck(f"mj daemon stop: {stopped.stderr}")
    world.daemon.process.wait(PATIENCE_SECONDS)
