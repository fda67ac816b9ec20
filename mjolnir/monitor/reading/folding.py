"""What each event does to a reading."""

from collections import deque
from collections.abc import Callable, Iterable
from copy import copy
from functools import reduce
from typing import Any, TypeVar

import attrs

from mjolnir.harnesses.model_names import tier_of
from mjolnir.model.tokens import PriceList
from mjolnir.monitor import events
from mjolnir.monitor.adapters.markers import estimates_in
from mjolnir.monitor.reading.bounds import remember
from mjolnir.monitor.reading.confidence import MESSAGES_THAT_COUNT, Confidence
from mjolnir.monitor.reading.forecast import with_sample
from mjolnir.monitor.reading.state import Reading
from mjolnir.monitor.reading.turn import WatchedTurn

T = TypeVar("T")

_RECENT_CHILDREN = 64


def fold(
    reading: Reading, news: Iterable[events.AgentEvent], seen: float, prices: PriceList
) -> Reading:
    """`seen` is when the transcript was last written, or when a hook was heard.

    Timers run from it, not from the times in records, which another clock may have written.
    """
    folder = _EventFolder(_copied(reading), seen, prices)
    for event in news:
        if folder.reading.started_at is None:
            folder.reading.started_at = event.at
        if step := _STEPS.get(type(event)):
            step(folder, event)
        if turn_step := _TURN_STEPS.get(type(event)):
            turn_step(folder.reading.turn, event, seen)
            folder.reading.started_at = folder.reading.started_at or seen
    speech = folder.reading.speech
    speech.confidence = reduce(Confidence.after, folder.unscored, speech.confidence)
    return folder.reading


def _copied(part: T) -> T:
    """The values in its lists and dictionaries are frozen, and so are shared."""
    twin: Any = copy(part)
    for name in attrs.fields_dict(type(twin)):
        value = getattr(twin, name)
        if isinstance(value, dict | list):
            setattr(twin, name, value.copy())
        elif name in ("turn", "speech", "spending", "progress"):
            setattr(twin, name, _copied(value))
    return twin  # type: ignore[no-any-return]


@attrs.define
class _EventFolder:
    reading: Reading
    seen: float
    prices: PriceList
    unscored: deque[str] = attrs.field(factory=lambda: deque(maxlen=MESSAGES_THAT_COUNT))

    def described(self, event: events.Described) -> None:
        for name in _FACTS:
            if (value := getattr(event, name)) is not None and value != "":
                setattr(self.reading, name, value)

    def prompted(self, event: events.Prompted) -> None:
        self.reading.speech.prompted(event.text)
        self.reading.progress.prompted()
        turns = self.reading.spending.cache_writes_by_turn
        if self.reading.turn.is_counted or not turns:
            self.reading.spending.turn_began()

    def said(self, event: events.Said) -> None:
        speech, turn = self.reading.speech, self.reading.turn
        if turn.phase == "over" and speech.is_repeat(event.text):
            return
        turn.said(event, self.seen)
        if text := speech.said(event.text):
            self.unscored.append(text)
        for estimate in estimates_in(event.text, event.at):
            self.estimated(estimate)

    def interrupted(self, event: events.Interrupted) -> None:
        if event.call and event.call not in self.reading.turn.tools:
            return
        self.reading.turn.interrupted(event, self.seen)
        self.reading.speech.forget_question()
        children = self.reading.children.items()
        self.reading.children = {child: kind for child, kind in children if kind == "process"}

    def tool_opened(self, event: events.ToolOpened) -> None:
        self.reading.speech.last_checksum = None

    def used(self, event: events.Used) -> None:
        self.reading.model = self.reading.model or (
            event.model and event.model.removesuffix(f"[{tier_of(event.model)}]")
        )
        self.reading.spending.used(event, event.model or self.reading.model or "", self.prices)

    def quota_read(self, event: events.QuotaRead) -> None:
        self.reading.quota = event.quota
        self.reading.quota_samples = with_sample(self.reading.quota_samples, event.quota)

    def task_changed(self, event: events.TaskChanged) -> None:
        self.reading.progress.task_changed(event.task, event.at or self.seen)

    def tasks_listed(self, event: events.TasksListed) -> None:
        self.reading.progress.tasks_listed(event.tasks, event.at or self.seen)

    def estimated(self, event: events.Estimated) -> None:
        self.reading.progress.estimated(event, event.at or self.seen)

    def child_started(self, event: events.ChildStarted) -> None:
        remember(self.reading.children, event.child, event.kind)

    def child_ended(self, event: events.ChildEnded) -> None:
        self.reading.children.pop(event.child, None)
        remember(self.reading.ended_children, event.child, self.seen, _RECENT_CHILDREN)

    def restarted(self, event: events.Restarted) -> None:
        # A quota belongs to the account, and may have come from a hook.
        self.reading = Reading(quota=self.reading.quota)
        self.unscored.clear()


_FACTS = [field.name for field in attrs.fields(events.Described) if field.name != "at"]
_STEPS: dict[type[events.AgentEvent], Callable[[_EventFolder, Any], None]] = {
    events.Described: _EventFolder.described,
    events.Prompted: _EventFolder.prompted,
    events.Said: _EventFolder.said,
    events.Interrupted: _EventFolder.interrupted,
    events.ToolOpened: _EventFolder.tool_opened,
    events.Used: _EventFolder.used,
    events.QuotaRead: _EventFolder.quota_read,
    events.TaskChanged: _EventFolder.task_changed,
    events.TasksListed: _EventFolder.tasks_listed,
    events.Estimated: _EventFolder.estimated,
    events.ChildStarted: _EventFolder.child_started,
    events.ChildEnded: _EventFolder.child_ended,
    events.Restarted: _EventFolder.restarted,
}
_TURN_STEPS: dict[type[events.AgentEvent], Callable[[WatchedTurn, Any, float], None]] = {
    events.Prompted: WatchedTurn.prompted,
    events.Worked: WatchedTurn.worked,
    events.ToolOpened: WatchedTurn.tool_opened,
    events.ToolClosed: WatchedTurn.tool_closed,
    events.TurnFinished: WatchedTurn.ended,
    events.PermissionAsked: WatchedTurn.permission_asked,
    events.PermissionAnswered: WatchedTurn.permission_answered,
    events.CompactionBegan: WatchedTurn.compaction_began,
    events.WentIdle: WatchedTurn.went_idle,
    events.Errored: WatchedTurn.errored,
}
