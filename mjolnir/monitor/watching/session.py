"""One watched session, and how it looks at a given moment. Nothing here does I/O."""

from collections.abc import Iterator, Sequence
from math import inf

from attrs import Factory, define, evolve

from mjolnir.model.tokens import PriceList
from mjolnir.monitor.adapters.base import Adapter, TranscriptFile
from mjolnir.monitor.events import AgentEvent
from mjolnir.monitor.interfaces import Process
from mjolnir.monitor.reading import (
    CacheProfile,
    Reading,
    Surroundings,
    metrics_of,
    next_change,
    state_of,
)
from mjolnir.monitor.state import Background, SessionState
from mjolnir.monitor.watching.read_positions import ReadPosition
from mjolnir.monitor.watching.repositories import RepositoryFacts
from mjolnir.shapes.fleet import State, SubagentSummary

# A transcript that changed this recently is a live session, with or without a process.
FRESH_SECONDS = 120
_PROCESSLESS_SECONDS = 30 * 60
_REMOVED_SECONDS = 60


@define(eq=False)
class Watched:
    """`transcript` is None for a process that has not written one."""

    id: str
    adapter: Adapter
    transcript: TranscriptFile | None
    read_position: ReadPosition
    alive_at: float
    was_running_unseen: bool = False
    process: Process | None = None
    is_process_tentative: bool = False
    """It was guessed before the transcript named its directory."""
    background_name: str | None = None
    parent: "Watched | None" = None
    children: list["Watched"] = Factory(list)
    heard: list[tuple[Sequence[AgentEvent], float]] = Factory(list)
    """What hooks said and when. It is folded once the transcript has been caught up with."""
    is_caught_up: bool = False
    has_news: bool = False
    removed_at: float | None = None
    repository: RepositoryFacts = Factory(RepositoryFacts)
    described_cwd: str | None = None
    is_reverted: bool = False
    has_live_background: bool = False
    peers: Sequence[CacheProfile] = ()
    state: State = "ready"
    due_at: float = inf
    """When it must be looked at again, even if nothing happens."""

    @property
    def reading(self) -> Reading:
        return self.read_position.reading

    @property
    def cwd(self) -> str:
        return self.reading.cwd or (self.process and self.process.cwd) or ""

    @property
    def needs_binding(self) -> bool:
        return self.process is None or (self.is_process_tentative and self.reading.cwd is not None)

    @property
    def parent_id(self) -> str | None:
        return self.transcript.parent_id if self.transcript else None

    @property
    def top(self) -> "Watched":
        return self.parent.top if self.parent else self

    @property
    def expires_at(self) -> float:
        if self.process is not None:
            return inf
        if self.removed_at is not None:
            return self.removed_at + _REMOVED_SECONDS
        is_finished_child = self.parent is not None and self.state == "ready"
        last = max(each.alive_at for each in self.family())
        return last + (FRESH_SECONDS if is_finished_child else _PROCESSLESS_SECONDS)

    def note(self, **changes: object) -> None:
        self.read_position = evolve(self.read_position, **changes)  # type: ignore[arg-type]

    def family(self) -> Iterator["Watched"]:
        """Itself, and then those below it that have been read."""
        yield self
        for child in self._children_read:
            yield from child.family()

    def judge(self, now: float) -> None:
        """Settle its state and its children's."""
        for child in self._children_read:
            child.judge(now)
        around = self._surroundings
        is_removed = self.removed_at is not None
        self.state = "ready" if is_removed else state_of(self.reading, now, around)
        self.due_at = min(next_change(self.reading, now, around) or inf, self.expires_at)

    def draft(self, now: float, prices: PriceList) -> SessionState:
        read_position, process = self.read_position, self.top.process
        metrics = metrics_of(self.reading, now, prices, self._surroundings)
        productive = "reverted" if self.is_reverted else "productive"
        return SessionState(
            session_id=self.id,
            state=self.state,
            adapter=self.adapter.name,
            cwd=self.cwd,
            transcript_path=self.transcript.path if self.transcript else "",
            git_branch=self.repository.branch or self.reading.git_branch or "",
            project_name=self.repository.name,
            head_commit=read_position.head_commit,
            yield_state=productive if read_position.head_commit else "unknown",  # type: ignore[arg-type]
            pid=process.pid if process else None,
            launcher=process.launcher if process else None,
            route=process.route if process else None,
            background=self._background,
            first_seen=read_position.first_seen,
            confidence="medium" if self.removed_at is None else "high",
            event_count=max(read_position.event_count, 1),
            last_event=self._last_event,
            metrics=metrics,
            parent_session_id=self.parent_id,
            subagents=self._subagents(metrics["open_subagents"]),
            last_transcript_size=read_position.size,
            state_since=int(self.reading.turn.active_at),
            autonomy_span_start_lower_bound=self.was_running_unseen,
            managed=(process and process.is_managed) or None,
        )

    @property
    def _children_read(self) -> list["Watched"]:
        return [child for child in self.children if child.is_caught_up]

    @property
    def _surroundings(self) -> Surroundings:
        busy = (each for each in self._children_read if each.state in ("working", "waiting"))
        return Surroundings(
            silence_ends_turn=self.adapter.silence_ends_turn,
            is_child=self.parent_id is not None,
            ended_at=self.parent.reading.ended_children.get(self.id) if self.parent else None,
            busy_children=[child.reading for child in busy],
            has_live_background=self.has_live_background,
            peers=self.peers,
        )

    @property
    def _background(self) -> Background | None:
        if self.process is None or self.background_name is None:
            return None
        return Background(self.background_name, detached=not self.process.has_terminal)

    @property
    def _last_event(self) -> str:
        if self.transcript is None:
            return "process_new"
        if self.removed_at is not None:
            return "transcript_removed"
        return "transcript_activity" if self.read_position.event_count > 1 else "transcript_new"

    def _subagents(self, in_process: int) -> SubagentSummary | None:
        states = [child.state for child in self._children_read] + ["working"] * in_process
        counts = (states.count(each) for each in ("working", "waiting", "ready", "error"))
        return SubagentSummary(len(states), *counts) if states else None
