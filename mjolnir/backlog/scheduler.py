"""Starting tasks as slots, quota and the clock allow. With nothing to start, it sleeps."""

import os
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any
from uuid import uuid4

import psutil
from attrs import evolve
from twisted.internet.defer import Deferred, DeferredList
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.backlog.planning import Plan, Situation, plan
from mjolnir.backlog.task_runner import TaskRunner, TaskServices
from mjolnir.backlog.times import next_run_ms
from mjolnir.concurrency import Signal, Tasks, any_of, now_ms, uninterrupted
from mjolnir.config import Config
from mjolnir.model.errors import Invalid
from mjolnir.model.task import Task
from mjolnir.quota.readings import Readings
from mjolnir.sessions.configuration import Configuration

# A timer does not count the time for which the machine sleeps, and a forecast changes with time.
_LONGEST_NAP_SECONDS = 60
_SETTLE_SECONDS = 0.05


def new_task_id() -> str:
    return uuid4().hex[:12]


def default_concurrency() -> int:
    return max(1, min(os.cpu_count() or 1, psutil.virtual_memory().total // 2**31, 8))


class Scheduler:
    def __init__(
        self,
        clock: IReactorTime,
        configuration: Configuration,
        readings: Readings,
        using: TaskServices,
        on_rest: Callable[[Plan, int], Coroutine[Any, Any, None]],
    ) -> None:
        """`on_rest` is called when the last running task ends, with the time that work began."""
        self._clock = clock
        self._configuration = configuration
        self._readings = readings
        self._using = using
        self._records = using.records
        self._on_rest = on_rest
        self._default_concurrency = default_concurrency()
        self._tasks = Tasks()
        self._runners: dict[str, Deferred[None]] = {}
        # The profile of each task whose session is being made.
        self._starting: dict[str, str] = {}
        self._busy_since_ms: int | None = None
        self._due = Signal()
        self._is_due = False
        self._stopping = False

    def start(self) -> None:
        self._records.load()
        for task in list(self._records.tasks.values()):
            if task.run and not task.run.is_put_away:
                self._begin(task, None)
        self._tasks.start_loop("starting tasks", self._clock, self._schedule)

    async def stop(self) -> None:
        self._stopping = True
        await self._tasks.stop()

    def plan(self, config: Config) -> Plan:
        tasks = self._records.tasks
        runs = ((each, tasks[each].run) for each in self._runners if each in tasks)
        running = {
            each: run.profile_id for each, run in runs if run and tasks[each].state == "running"
        }
        running |= {
            each: profile for each, profile in self._starting.items() if not tasks[each].run
        }
        concurrency = config.tasks.concurrency or self._default_concurrency
        now, is_paused = now_ms(self._clock), self._records.is_paused
        return plan(
            tasks, Situation(config, concurrency, self._readings.of, now, is_paused, running)
        )

    def has_runner(self, task_id: str) -> bool:
        return task_id in self._runners

    async def halt(self, task_id: str) -> None:
        """Stop its runner, wherever that is."""
        if runner := self._runners.get(task_id):
            runner.cancel()
            await uninterrupted(DeferredList([runner]))

    async def cancel(self, task: Task) -> None:
        await self.halt(task.id)
        try:
            if not self._records.tasks[task.id].has_ended:
                await TaskRunner(self._using, task.id).cancel()
        finally:
            if self._records.tasks[task.id].run:
                self._begin(task, None)

    async def _schedule(self) -> None:
        while True:
            version, readings, self._is_due = (
                self._records.version,
                dict(self._readings.by_account),
                False,
            )
            async with self._records.deciding:
                made = self.plan(await self._configuration.latest_usable())
                for task, profile_id in made.starts:
                    self._begin(task, profile_id or task.spec.profile_ids[0])
                for schedule in made.due_schedules:
                    await self._queue_run_of(schedule)
            self._note_rest(made)
            is_current = (version, readings) == (self._records.version, self._readings.by_account)
            if is_current and not self._is_due:
                await self._sleep(made)
            await deferLater(self._clock, _SETTLE_SECONDS)

    async def _sleep(self, made: Plan) -> None:
        seconds: float | None = (
            _LONGEST_NAP_SECONDS if made.waits_for_quota or made.wake_at_ms else None
        )
        if made.wake_at_ms:
            seconds = min(
                max(made.wake_at_ms - now_ms(self._clock), 0) / 1000, _LONGEST_NAP_SECONDS
            )
        timer = None if seconds is None else self._clock.callLater(seconds, self._due.notify)
        quota = [self._readings.changed] if made.waits_for_quota else []
        try:
            await any_of(self._records.changed, self._due, *quota)
        finally:
            if timer and timer.active():
                timer.cancel()

    async def _queue_run_of(self, schedule: Task) -> None:
        """However many runs were missed, this is the one. It is stored with the next run's time."""
        spec, now = schedule.spec, now_ms(self._clock)
        run = Task(
            new_task_id(), self._records.next_position, evolve(spec, cron=None), "queued", now
        )
        try:
            following: dict[str, object] = {
                "due_ms": next_run_ms(spec.cron or "", spec.timezone, now)
            }
        except Invalid as error:
            following = {"state": "failed", "reason": str(error), "ended_at_ms": now}
        await self._records.commit([evolve(run, schedule_id=schedule.id)], {schedule.id: following})

    def _begin(self, task: Task, profile_id: str | None) -> None:
        def ended(_: None) -> None:
            del self._runners[task.id]
            self._starting.pop(task.id, None)
            self._is_due = True
            self._due.notify()

        if self._stopping or task.id in self._runners:
            return
        if profile_id is not None:
            self._starting[task.id] = profile_id
        if task.state in ("queued", "running"):
            self._busy_since_ms = self._busy_since_ms or now_ms(self._clock)
        work = partial(TaskRunner(self._using, task.id).run, profile_id)
        self._runners[task.id] = self._tasks.start_loop(f"the task {task.id}", self._clock, work)
        self._runners[task.id].addCallback(ended)

    def _note_rest(self, made: Plan) -> None:
        tasks = self._records.tasks
        active = (
            tasks[each].state in ("queued", "running") for each in self._runners if each in tasks
        )
        if made.due_schedules or any(active):
            self._busy_since_ms = self._busy_since_ms or now_ms(self._clock)
        elif self._busy_since_ms and not made.is_retrying:
            since_ms, self._busy_since_ms = self._busy_since_ms, None
            self._tasks.start("telling of the backlog", self._on_rest(made, since_ms))
