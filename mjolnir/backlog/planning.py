"""Which queued tasks start now, and why each of the others does not. Pure."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping

from attrs import Factory, define, frozen

from mjolnir.backlog.spare_quota import Offer, ordinary_offer, spare_offer
from mjolnir.backlog.times import in_words
from mjolnir.config import Config, Profile
from mjolnir.model.errors import Invalid
from mjolnir.model.quota import Quota
from mjolnir.model.task import Task
from mjolnir.quota.rules import account_of
from mjolnir.system.pauses import time_left

_SLOT = "it is waiting for a free slot"


def relaunch_pause_ms(failed_launches: int) -> int:
    return int(2000 * 4 ** (failed_launches - 1))


@frozen
class Situation:
    config: Config
    concurrency: int
    reading_of: Callable[[Profile], Quota | None]
    now_ms: int
    is_paused: bool
    # The tasks that hold a slot, each with its profile.
    running: Mapping[str, str]


@define
class Plan:
    # Each is a task and its profile, or None if the configuration no longer has any of them.
    starts: list[tuple[Task, str | None]] = Factory(list)
    due_schedules: list[Task] = Factory(list)
    reasons: dict[str, str] = Factory(dict)
    # When the next task or schedule comes due.
    wake_at_ms: int | None = None
    # Whether any task comes after one that has failed, waits for quota, or is to be launched again.
    is_blocked: bool = False
    waits_for_quota: bool = False
    is_retrying: bool = False


def plan(tasks: Mapping[str, Task], situation: Situation) -> Plan:
    return _Planner(tasks, situation).plan()


def require_no_cycle(tasks: Mapping[str, Task], task_id: str, after: Iterable[str]) -> None:
    came_from = dict.fromkeys(after, task_id)
    pending = list(came_from)
    for each in pending:
        if each == task_id:
            path = [came_from[task_id]]
            while path[-1] != task_id:
                path.append(came_from[path[-1]])
            raise Invalid(f"that would make a cycle: {' after '.join([*path[::-1], task_id])}")
        for earlier in tasks[each].spec.after if each in tasks else ():
            if earlier not in came_from:
                came_from[earlier] = each
                pending.append(earlier)


class _Planner:
    def __init__(self, tasks: Mapping[str, Task], situation: Situation) -> None:
        self._tasks = tasks
        self._now = situation
        self._plan = Plan()
        self._taken = 0
        self._by_profile, self._by_target, self._by_account = (Counter[str]() for _ in range(3))
        self._offers: dict[tuple[str, str], Offer] = {}
        for task_id, profile_id in situation.running.items():
            self._take_slot(tasks[task_id], profile_id)

    def plan(self) -> Plan:
        unended = [each for each in self._tasks.values() if not each.has_ended]
        overlapping = {each.schedule_id for each in unended}
        for task in sorted(unended, key=lambda each: each.position):
            if task.state == "scheduled":
                self._consider_schedule(task, task.id in overlapping)
            elif task.state == "queued" and task.id not in self._now.running:
                self._consider(task)
        return self._plan

    def _consider(self, task: Task) -> None:
        if reason := self._obstacle(task) or self._start(task):
            self._plan.reasons[task.id] = reason

    def _consider_schedule(self, task: Task, is_running: bool) -> None:
        if reason := self._not_yet(task) or (is_running and "its last run has not ended"):
            self._plan.reasons[task.id] = reason
        else:
            self._plan.due_schedules.append(task)

    def _not_yet(self, task: Task) -> str | None:
        if self._now.is_paused:
            return "the backlog is paused"
        longest_ms = relaunch_pause_ms(task.failed_launches) if task.failed_launches else math.inf
        if task.due_ms is None or not time_left(task.due_ms, self._now.now_ms, longest_ms):
            return None
        self._plan.wake_at_ms = min(self._plan.wake_at_ms or task.due_ms, task.due_ms)
        self._plan.is_retrying |= task.failed_launches > 0
        return f"it is due at {in_words(task.due_ms, task.spec.timezone)}"

    def _obstacle(self, task: Task) -> str | None:
        earlier = (self._tasks[each] for each in task.spec.after if each in self._tasks)
        unfinished = [each for each in earlier if each.state != "done"]
        if first := next((each for each in unfinished if each.has_ended), None):
            self._plan.is_blocked = True
            ending = "failed" if first.state == "failed" else "was cancelled"
            return f"it comes after {first.id}, which {ending}"
        if unfinished:
            return f"it comes after {unfinished[0].id}, which is {unfinished[0].state}"
        return self._not_yet(task)

    def _start(self, task: Task) -> str | None:
        config, spec = self._now.config, task.spec
        profiles = [config.profiles[each] for each in spec.profile_ids if each in config.profiles]
        offers = {each.id: self._offer(each, spec.when) for each in profiles}
        usable = [each for each in offers if offers[each].obstacle is None]
        if offers and not usable:
            self._plan.waits_for_quota = True
            return "; ".join(each.obstacle or "" for each in offers.values())
        if self._taken >= self._now.concurrency:
            return _SLOT
        if _is_full(self._by_target, config.tasks.per_target, spec.target_id):
            return f"{_SLOT} on {spec.target_id}"
        free = [
            each
            for each in usable
            if not _is_full(self._by_profile, config.tasks.per_profile, each)
        ]
        if usable and not free:
            return f"{_SLOT} with {' or '.join(usable)}"
        chosen = max(free, key=lambda each: offers[each].urgency, default=None)
        self._plan.starts.append((task, chosen))
        self._take_slot(task, chosen or "")
        return None

    def _offer(self, profile: Profile, when: str) -> Offer:
        if (profile.id, when) not in self._offers:
            reading, now = self._now.reading_of(profile), self._now.now_ms / 1000
            offer = ordinary_offer(profile, reading, now)
            if when == "spare" and offer.obstacle is None:
                offer = spare_offer(profile, reading, self._by_account[account_of(profile)], now)
            self._offers[profile.id, when] = offer
        return self._offers[profile.id, when]

    def _take_slot(self, task: Task, profile_id: str) -> None:
        self._taken += 1
        self._by_profile[profile_id] += 1
        self._by_target[task.spec.target_id] += 1
        if profile := self._now.config.profiles.get(profile_id):
            self._by_account[account_of(profile)] += 1
        self._offers.clear()


def _is_full(running: Counter[str], limits: Mapping[str, int], name: str) -> bool:
    return name in limits and running[name] >= limits[name]
