"""Each thing that can go wrong, as a method."""

import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

import psutil

from tests.soak.client import PATIENCE_SECONDS, Stuck, attempts
from tests.soak.processes import holder_of
from tests.soak.user import User
from tests.soak.world import World

# Each group has a thread, so a process may die while a disk is full or a host is away.
OF_SESSIONS = ("kill_worker", "kill_agent")
OF_THE_DAEMON = ("kill_daemon", "stop_daemon")
OF_SURROUNDINGS = ("cut_link", "fill_disk", "lose_host")


@dataclass
class Faults:
    _world: World
    _users: Sequence[User]
    _random: Random

    def kill_worker(self) -> None:
        self._kill("worker", lambda id: self._world.on_targets(f"workers/{id}/worker.lock"))

    def kill_agent(self) -> None:
        self._kill("agent", lambda id: [self._world.records / f"{id}.pid"])

    def kill_daemon(self) -> None:
        self._note("kill_daemon")
        self._world.daemon.kill()
        self._start_daemon()

    def stop_daemon(self) -> None:
        self._note("stop_daemon")
        stop_daemon(self._world)
        self._start_daemon()

    def cut_link(self) -> None:
        remote = [each for each in self._world.stations.values() if each.id != "local"]
        if remote:
            station = self._random.choice(remote)
            self._note("cut_link", target=station.id)
            with suppress(psutil.NoSuchProcess):
                station.cut_link(self._world.daemon)

    def lose_host(self) -> None:
        """Its link goes silent, and is then cut. New connections fail meanwhile."""
        if hosts := [each for each in self._world.stations.values() if each.sshd]:
            station = self._random.choice(hosts)
            self._note("lose_host", target=station.id)
            proxy = station.sshd.proxy
            proxy.refusing = True
            proxy.freeze()
            self._linger()
            proxy.cut()
            proxy.restore()

    def fill_disk(self) -> None:
        target = self._random.choice(["local", *self._world.disks])
        self._note("fill_disk", target=target)
        if target == "local":
            # SQLite reuses its write-ahead log, which would hide a short spell from the store.
            path = self._world.daemon.locations.database
            with suppress(sqlite3.OperationalError), closing(sqlite3.connect(path)) as store:
                store.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        with self._world.disks[target].full(but=self._random.choice([0, 0, 2**14, 2**18])):
            self._linger()

    def _kill(self, role: str, pid_files: Callable[[str], list[Path]]) -> None:
        users = self._random.sample(self._users, len(self._users))
        if self._random.random() < 0.5:
            users.sort(key=lambda user: not user.is_operating)
        for user in users:
            for process in filter(None, map(holder_of, pid_files(user.session))):
                with suppress(psutil.NoSuchProcess):
                    began = time.monotonic()
                    process.kill()
                    self._note(f"kill_{role}", session=user.session, began=began)
                    return

    def _start_daemon(self) -> None:
        daemon = self._world.daemon
        for _ in attempts("the daemon to start"):
            # It may refuse to, on a full disk.
            with suppress(AssertionError):
                daemon.start()
                return
            daemon.kill()

    def _linger(self) -> None:
        time.sleep(self._random.uniform(0.2, 2.5))

    def _note(self, kind: str, **fields: object) -> None:
        self._world.record.note("fault", kind=kind, **fields)


def stop_daemon(world: World) -> None:
    stopped = world.daemon.mj("daemon", "stop", timeout=PATIENCE_SECONDS)
    if stopped.returncode:
        raise Stuck(f"mj daemon stop: {stopped.stderr}")
    world.daemon.process.wait(PATIENCE_SECONDS)
