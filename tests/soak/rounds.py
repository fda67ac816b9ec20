"""A run: rounds of work under faults, each ending in a rest at which the daemon is measured."""

import itertools
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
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
from tests.soak.faults import OF_SESSIONS, OF_SURROUNDINGS, OF_THE_DAEMON, Faults, stop_daemon
from tests.soak.processes import census
from tests.soak.user import OPERATIONS, User
from tests.soak.world import World, world_in

# What is dying, or busy with an automatic checkpoint, has this long to be gone.
_GRACE_SECONDS = 60


@dataclass(frozen=True)
class Plan:
    seed: int
    sessions: int
    turns: int
    rounds: int
    faults: int
    operations: int
    targets: Sequence[str]

    def share(self, total: int, number: int) -> int:
        return total * (number + 1) // self.rounds - total * number // self.rounds


def soak(plan: Plan, scratch: Path) -> None:
    with world_in(scratch, plan.targets) as world:
        world.record.note("plan", **asdict(plan))
        follower = Follower(world.daemon, world.record)
        Thread(target=follower.follow, daemon=True).start()
        run = _Run(plan, world)
        with suppress(Stuck):
            run.together([user.come_home for user in run.users])
            for number in range(plan.rounds):
                run.play(number)
                run.rest(number)
            run.together([follower.replay])
            follower.is_wanted = False
            run.together([user.destroy for user in run.users])
            run.together([run.finish])
        (world.records / "daemon.log").write_text(world.daemon.log)


def _deck(cards: Sequence[str], random: Random) -> Iterator[str]:
    """Every card is dealt once before any is dealt again."""
    while True:
        yield from random.sample(cards, len(cards))


class _Run:
    def __init__(self, plan: Plan, world: World) -> None:
        self._plan = plan
        self._world = world
        self._random = Random(plan.seed)
        self._operations = _deck(OPERATIONS, self._fork())
        self._is_stuck = False
        homes = itertools.islice(itertools.cycle(plan.targets), plan.sessions)
        self.users = [User(world, f"s{n}", home, self._fork()) for n, home in enumerate(homes)]

    def play(self, number: int) -> None:
        plan, random = self._plan, self._random
        turns, faults = plan.share(plan.turns, number), plan.share(plan.faults, number)
        # Growth can be seen only in a daemon that lives long.
        is_mortal = number < plan.rounds / 2
        kills = OF_SESSIONS * (1 if plan.faults < 50 else 3) + OF_THE_DAEMON * is_mortal
        groups = {kills: faults - faults * 2 // 5, OF_SURROUNDINGS: faults * 2 // 5}
        ends = [Event() for _ in groups]
        jobs = [
            partial(self._strike, kinds, count, turns, end, self._fork())
            for (kinds, count), end in zip(groups.items(), ends, strict=True)
        ]
        operations = {user: [] for user in self.users}
        for _ in range(plan.share(plan.operations, number)):
            operations[random.choice(self.users)].append(next(self._operations))
        each = -(-turns // len(self.users))
        jobs += [
            partial(self._work, u, each, operations[u], ends, self._fork()) for u in self.users
        ]
        self.together(jobs)

    def rest(self, number: int) -> None:
        self.together([user.come_home for user in self.users])
        remote = sum(1 for user in self.users if user.home != "local")
        self._count_processes(
            {"worker": len(self.users), "agent": len(self.users), "bridge": remote}
        )
        daemon = psutil.Process(self._world.daemon.pid)
        samples = [time.sleep(0.1) or daemon.num_fds() for _ in range(10)]
        size = {"bytes": daemon.memory_info().rss, "descriptors": min(samples)}
        self._world.record.note("rest", daemon=daemon.pid, turns=self._turns(), **size)
        print(f"Round {number + 1}: {self._turns()} turns, {size}", flush=True)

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

    def _work(
        self, user: User, turns: int, operations: list[str], ends: list[Event], random: Random
    ) -> None:
        """Go on past its share until the last fault, so that none strikes an idle daemon."""
        goal = user.turns + turns
        due = sorted((random.randrange(user.turns, goal), each) for each in operations)
        while not self._is_stuck and (
            due or user.turns < goal or not all(e.is_set() for e in ends)
        ):
            if due and due[0][0] <= user.turns:
                user.work(due.pop(0)[1])
                continue
            user.work()
            if user.turns >= goal:
                time.sleep(1)

    def _strike(
        self, kinds: Sequence[str], count: int, turns: int, end: Event, random: Random
    ) -> None:
        faults, deck = Faults(self._world, self.users, random), _deck(kinds, random)
        first = self._turns()
        for due in sorted(random.randrange(turns) for _ in range(count)):
            while self._turns() < first + due and not self._is_stuck:
                time.sleep(0.05)
            if not self._is_stuck:
                getattr(faults, next(deck))()
        end.set()

    def _count_processes(self, allowed: dict[str, int] | None) -> None:
        deadline = time.monotonic() + _GRACE_SECONDS
        while checker.excess(commands := list(census()), allowed) and time.monotonic() < deadline:
            time.sleep(0.2)
        self._world.record.note("census", commands=commands, allowed=allowed)

    def _turns(self) -> int:
        return sum(user.turns for user in self.users)

    def _fork(self) -> Random:
        return Random(self._random.random())
