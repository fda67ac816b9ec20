"""The one table that gives a session's state."""

from collections.abc import Callable, Sequence
from math import inf

from attrs import frozen

from mjolnir.monitor.reading.cache_writes import CacheProfile
from mjolnir.monitor.reading.state import Reading
from mjolnir.monitor.reading.turn import WatchedTurn
from mjolnir.shapes.fleet import State

_HOOK_PROMPT_SECONDS = 12 * 3600
_COMPACTION_SECONDS = 5 * 60
_STALLED_EDIT_SECONDS = 30
_SILENT_CHILD_SECONDS = 90

_ASKING_TOOLS = frozenset(
    {"AskUserQuestion", "ExitPlanMode", "question", "ask_user_question", "exit_plan_mode"}
    | {"ask_user", "request_user_input"}
)
_EDITING_TOOLS = frozenset({"edit", "write", "multiedit", "notebookedit", "write_file"})


@frozen
class Surroundings:
    """What a session's own events cannot tell."""

    silence_ends_turn: float | None = None
    """Its adapter's."""
    is_child: bool = False
    """A sub-agent is finished once it has been silent for 90 s with nothing open."""
    ended_at: float | None = None
    """For a sub-agent, its entry in its parent's `ended_children`."""
    busy_children: Sequence[Reading] = ()
    """Of its sub-agents' sessions that are working or waiting."""
    has_live_background: bool = False
    """Whether one of its `background_processes` is known to be running still."""
    peers: Sequence[CacheProfile] = ()
    """Of the other sessions of its project and adapter, within `BASELINE_SECONDS`."""


ALONE = Surroundings()


@frozen
class _Moment:
    reading: Reading
    turn: WatchedTurn
    around: Surroundings
    now: float

    @property
    def hook_prompt_lapses_at(self) -> float:
        if self.turn.hook_asked_at is None or not self.turn.is_hook_prompt_open:
            return -inf
        return self.turn.hook_asked_at + _HOOK_PROMPT_SECONDS

    @property
    def compaction_lapses_at(self) -> float:
        since = self.turn.compacting_since
        return -inf if since is None else since + _COMPACTION_SECONDS

    @property
    def edit_stalls_at(self) -> float:
        """An edit takes no time, so one that stays open is waiting for permission."""
        edits = [tool for tool in self.turn.tools.values() if tool.name.lower() in _EDITING_TOOLS]
        return min((tool.since for tool in edits), default=inf) + _STALLED_EDIT_SECONDS

    @property
    def falls_silent_at(self) -> float:
        silence = _SILENT_CHILD_SECONDS if self.around.is_child else self.around.silence_ends_turn
        is_running = self.turn.phase == "running" and not self.turn.tools
        return self.turn.active_at + silence if silence and is_running else inf

    @property
    def was_ended_by_parent(self) -> bool:
        # Its last lines may be written just after its parent has heard of them.
        ended_at = self.around.ended_at
        return ended_at is not None and self.turn.active_at <= ended_at + 1 and not self.turn.error

    @property
    def has_work_elsewhere(self) -> bool:
        reading, around = self.reading, self.around
        return bool(
            around.busy_children
            or reading.background_agents
            or "agent" in reading.children.values()
            or (around.has_live_background and reading.background_processes)
        )

    @property
    def is_over(self) -> bool:
        is_marked = self.turn.phase == "over" and not self.turn.tools
        return is_marked or self.now >= self.falls_silent_at


_RULES: Sequence[tuple[Callable[[_Moment], object], State]] = (
    (lambda at: at.was_ended_by_parent, "ready"),
    (lambda at: at.now < at.hook_prompt_lapses_at, "waiting"),
    (lambda at: at.now < at.compaction_lapses_at, "working"),
    (lambda at: at.turn.permissions, "waiting"),
    (lambda at: any(tool.name in _ASKING_TOOLS for tool in at.turn.tools.values()), "waiting"),
    (lambda at: at.now >= at.edit_stalls_at, "waiting"),
    (lambda at: at.turn.error, "error"),
    (lambda at: at.has_work_elsewhere, "working"),
    (lambda at: at.turn.phase == "idle", "waiting"),
    # A sub-agent's last words go to its parent, not to the person.
    (lambda at: at.is_over and at.reading.speech.question and not at.around.is_child, "waiting"),
    (lambda at: at.is_over, "ready"),
    (lambda at: at.turn.phase in ("new", "interrupted", "denied") and not at.turn.tools, "ready"),
)


def state_of(reading: Reading, now: float, around: Surroundings = ALONE) -> State:
    moment = _Moment(reading, reading.turn, around, now)
    return next((state for applies, state in _RULES if applies(moment)), "working")


def completed_turns(reading: Reading, now: float, around: Surroundings = ALONE) -> int:
    turn = reading.turn
    fell_silent = now >= _Moment(reading, turn, around, now).falls_silent_at
    return turn.completed + (fell_silent and not turn.is_counted and not turn.error)


def next_change(reading: Reading, now: float, around: Surroundings = ALONE) -> float | None:
    """When time alone may next change the state, or a metric other than the elapsed time."""
    moment = _Moment(reading, reading.turn, around, now)
    times = (
        moment.hook_prompt_lapses_at,
        moment.compaction_lapses_at,
        moment.edit_stalls_at,
        moment.falls_silent_at,
        reading.progress.marker_lapses_at or inf,
    )
    return min((time for time in times if now < time < inf), default=None)
