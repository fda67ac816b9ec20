"""A run: rounds of aimed faults, each ending in a rest at which the daemon is measured."""

import itertools
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from random import Random
from threading import Event, Thread

import psutil

from tests.soak import checker
from tests.soak.client import Follower, Stuck
from tests.soak.faults import stop_daemon
from tests.soak.processes import census, open_files
from tests.soak.script import OF_LINKS, OF_THE_DAEMON, aim
from tests.soak.user import User
from tests.soak.world import World, world_in

# What is dying, or busy with an automatic checkpoint, has this long to be gone.
_GRACE_SECONDS = 60
# Growth can be seen only in a daemon that lives long, so most rounds spare it.
_MORTAL_ROUNDS, _OUT_OF = 3, 10


@dataclass(frozen=True)
class Plan:
    seed: int
    sessions: int
    faults: int
    aims: int
    targets: Sequence[str]
    activities: Sequence[str]
    kinds: Sequence[str]
    only: str | None
    product: str


def soak(plan: Plan, scratch: Path, is_ending: Event) -> None:
    with world_in(scratch, plan.targets, plan.product) as world:
        world.record.note("plan", **asdict(plan))
        follower = Follower(world.daemon, world.record)
        Thread(target=follower.follow, daemon=True).start()
        run = _Run(plan, world, is_ending)
        with suppress(Stuck):
            run.together([user.look for user in run.users])
            for number in itertools.count():
                run.together([partial(run.play, user, number) for user in run.users])
                run.rest()
                if run.report(number) >= plan.faults or is_ending.is_set():
                    break
            run.together([follower.replay])
            follower.is_wanted = False
            run.together([user.destroy for user in run.users])
            run.together([run.finish])
        run.keep_log()


class _Run:
    def __init__(self, plan: Plan, world: World, is_ending: Event) -> None:
        self._plan = plan
        self._world = world
        self._is_ending = is_ending
        self._is_stuck = False
        self._began = time.monotonic()
        homes = zip((f"s{n}" for n in range(plan.sessions)), itertools.cycle(plan.targets))
        self.users = [User(world, name, home) for name, home in homes if plan.only in (None, name)]

    def play(self, user: User, number: int) -> None:
        plan, spared = self._plan, set()
        if number % _OUT_OF >= _MORTAL_ROUNDS:
            spared |= OF_THE_DAEMON
        if not self._world.stations[user.home].sshd:
            spared |= OF_LINKS
        kinds = [each for each in plan.kinds if each not in spared] or plan.kinds
        for count in range(number * plan.aims, (number + 1) * plan.aims):
            if self._is_stuck or self._is_ending.is_set():
                return
            name = f"{user.name}.{count}"
            random = Random(f"{plan.seed} {name}")
            # Even a short run has one of each.
            activities = plan.activities[count : count + 1] or plan.activities
            user.act(aim(name, activities, kinds, random), random)

    def rest(self) -> None:
        self.together([user.look for user in self.users])
        remote = sum(1 for user in self.users if user.home != "local")
        self._count_processes(
            {"worker": len(self.users), "agent": len(self.users), "bridge": remote}
        )
        # The price list takes 14 MB, and is read only when a cost is first needed.
        self._world.daemon.call("GET", "/cost")
        daemon = psutil.Process(self._world.daemon.pid)
        # Automatic checkpoints and conflict checks open pipes for a moment.
        files = min((time.sleep(0.1) or open_files(daemon) for _ in range(30)), key=len)
        size = {"bytes": daemon.memory_info().rss, "descriptors": len(files)}
        self._world.record.note("rest", daemon=daemon.pid, files=files, **size)

    def report(self, number: int) -> int:
        """Print the totals so far, and give the number of faults that have hit."""
        self.keep_log()
        evidence = checker.Evidence.read(self._world.records)
        found = checker.findings(evidence, checker.RUNNING_CHECKS)
        rest, hits = evidence["rest"][-1], len(evidence.hits)
        print(
            f"Round {number + 1}, {time.monotonic() - self._began:.0f} s: {hits} hits "
            f"({checker.listed(checker.summary(evidence)['hits inside'])}), "
            f"{len(evidence.prompts)} turns, {rest['bytes'] / 1e6:.1f} MB, "
            f"{rest['descriptors']} open files, findings: "
            f"{checker.listed({name: len(cases) for name, cases in found.items() if cases})}",
            flush=True,
        )
        return hits

    def keep_log(self) -> None:
        (self._world.records / "daemon.log").write_text(self._world.daemon.log)

    def finish(self) -> None:
        world = self._world
        left = [*world.on_targets("workers/*"), *world.on_targets("checkouts/*")]
        for engine in filter(None, (each.engine for each in world.stations.values())):
            left += [*engine.containers(), *engine.volumes()]
        stop_daemon(world)
        self._count_processes(None)
        world.record.note("finished", leftovers=list(map(str, left)))

    def together(self, jobs: Sequence[Callable[[], None]]) -> None:
        with ThreadPoolExecutor(len(jobs)) as pool:
            pool.map(self._attempt, jobs)
        if self._is_stuck:
            raise Stuck

    def _attempt(self, job: Callable[[], None]) -> None:
        try:
            job()
        except Exception as error:
            self._is_stuck = True
            self._world.record.note("stuck", why=repr(error))
            traceback.print_exc()

    def _count_processes(self, allowed: dict[str, int] | None) -> None:
        deadline = time.monotonic() + _GRACE_SECONDS
        while checker.excess(commands := list(census()), allowed) and time.monotonic() < deadline:
            time.sleep(0.2)
        self._world.record.note("census", commands=commands, allowed=allowed)
