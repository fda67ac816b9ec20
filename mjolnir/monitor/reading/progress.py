"""An agent's task list, and when it expects to finish."""

from collections.abc import Sequence

from attrs import Factory, define, evolve, frozen

from mjolnir.monitor.events import Estimated, ListedStep
from mjolnir.monitor.reading.bounds import MOST_ENTRIES, clip, remember

_MARKER_LIFETIME = 180
# Before any round is timed, two rounds of four minutes are assumed.
_ASSUMED_ROUNDS = 2
_ASSUMED_SECONDS = 240
_LONGEST_TEXT = 500


@frozen
class ListedTask:
    id: str
    subject: str = ""
    status: str = "pending"
    description: str | None = None
    active_form: str | None = None
    completed_at: int | None = None


@frozen
class Estimate:
    source: str
    total_rounds: int
    completed_rounds: int
    updated_at: float
    timed_from: float
    rounds_before: int
    """How many were already complete at `timed_from`."""
    risk: str | None = None
    confidence: float | None = None

    @property
    def eta(self) -> float:
        timed = self.completed_rounds - self.rounds_before
        spent = max(0, self.updated_at - self.timed_from) if timed else 0
        pace = (_ASSUMED_ROUNDS * _ASSUMED_SECONDS + spent) / (_ASSUMED_ROUNDS + timed)
        return self.updated_at + (self.total_rounds - self.completed_rounds) * pace


@define
class TaskProgress:
    tasks: dict[str, ListedTask] = Factory(dict)
    marked: Estimate | None = None
    listed: Estimate | None = None

    def prompted(self) -> None:
        self.marked = None
        if self.listed and self.listed.completed_rounds == self.listed.total_rounds:
            self.listed = None

    def estimated(self, event: Estimated, at: float) -> None:
        estimate = _following(self.marked, "marker", event.total_rounds, event.completed_rounds, at)
        self.marked = evolve(estimate, risk=event.risk, confidence=event.confidence)

    def task_changed(self, task: ListedStep, at: float) -> None:
        if task.status == "deleted":
            self.tasks.pop(task.id, None)
        elif task.subject is not None or task.id in self.tasks:
            remember(self.tasks, task.id, _changed(self.tasks.get(task.id), task, at))
        self._count(at)

    def tasks_listed(self, tasks: Sequence[ListedStep], at: float) -> None:
        self.tasks = {
            task.id: _changed(self.tasks.get(task.id), task, at)
            for task in tasks[:MOST_ENTRIES]
            if task.status != "deleted"
        }
        self._count(at)

    @property
    def marker_lapses_at(self) -> float | None:
        if self.marked and self.listed and self.listed.updated_at > self.marked.updated_at:
            return self.marked.updated_at + _MARKER_LIFETIME
        return None

    def estimate(self, now: float) -> Estimate | None:
        lapses_at = self.marker_lapses_at
        return self.listed if lapses_at and now >= lapses_at else self.marked or self.listed

    def _count(self, at: float) -> None:
        total = len(self.tasks)
        completed = sum(task.status == "completed" for task in self.tasks.values())
        last = self.listed
        if not total:
            self.listed = None
        elif not last or (last.total_rounds, last.completed_rounds) != (total, completed):
            self.listed = _following(last, "tasks", total, completed, at)


def _following(last: Estimate | None, source: str, total: int, done: int, at: float) -> Estimate:
    if last is None or done < last.completed_rounds:
        return Estimate(source, total, done, at, at, done)
    return Estimate(source, total, done, at, last.timed_from, last.rounds_before)


def _changed(known: ListedTask | None, change: ListedStep, at: float) -> ListedTask:
    known = known or ListedTask(change.id)
    status = change.status or known.status
    return ListedTask(
        change.id,
        clip(change.subject or known.subject, _LONGEST_TEXT),
        status,
        clip(change.description or known.description or "", _LONGEST_TEXT) or None,
        clip(change.active_form or known.active_form or "", _LONGEST_TEXT) or None,
        (known.completed_at or int(at)) if status == "completed" else None,
    )
