"""The feed of recent events and changed sessions, which spares prompt readers the store."""

from collections import deque
from collections.abc import AsyncIterator, MutableMapping, Sequence
from itertools import takewhile
from typing import Any

from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.concurrency import Signal
from mjolnir.model.events import StoredEvent
from mjolnir.model.snapshot import Snapshot

_RECENT_EVENTS = 512
_RESTING_SESSIONS = 256


class Feed:
    """Readers hold their own cursors: `frontier` for events, and `version` for sessions.

    Of the sessions that are at rest, only those that changed last are kept. A reader whose
    version is below `dropped_version` has missed one, which the store has.
    """

    def __init__(self) -> None:
        self.changed = Signal()
        self.frontier = 0
        self.version = self.dropped_version = 0
        self._recent: deque[StoredEvent] = deque()
        self._recent_follow = 0
        self._sessions: dict[str, tuple[int, Snapshot]] = {}
        self._resting: dict[str, None] = {}

    def start_at(self, frontier: int) -> None:
        self.frontier = self._recent_follow = frontier
        self._recent.clear()

    def publish(self, session: Snapshot, events: Sequence[StoredEvent]) -> None:
        """Events must arrive in the order of their commits."""
        for event in events:
            self._recent.append(event)
            self.frontier = event.seq
            if len(self._recent) > _RECENT_EVENTS:
                self._recent_follow = self._recent.popleft().seq
        self.version += 1
        _, before = self._sessions.pop(session.record.id, (0, session))
        if not session.is_gone:
            self._sessions[session.record.id] = (self.version, session)
        self._note_rest(session)
        if session.is_gone or before.record.workspace_id != session.record.workspace_id:
            # What is kept here no longer matches the store.
            self.start_at(self.frontier)
        self.changed.notify()

    def _note_rest(self, session: Snapshot) -> None:
        self._resting.pop(session.record.id, None)
        if session.is_at_rest:
            self._resting[session.record.id] = None
        if len(self._resting) > _RESTING_SESSIONS:
            del self._resting[oldest := next(iter(self._resting))]
            self.dropped_version, _ = self._sessions.pop(oldest)

    def prune(self, by_session: MutableMapping[str, Any]) -> None:
        """Bound what a reader keeps for each session, by dropping those that have left the feed."""
        if len(by_session) > len(self._sessions):
            for session_id in by_session.keys() - self._sessions.keys():
                del by_session[session_id]

    def events_after(self, seq: int) -> list[StoredEvent] | None:
        """None if some of them are only in the store."""
        if seq < self._recent_follow:
            return None
        return list(takewhile(lambda event: event.seq > seq, reversed(self._recent)))[::-1]

    def sessions_changed_after(self, version: int) -> list[Snapshot]:
        newer = takewhile(lambda entry: entry[0] > version, reversed(self._sessions.values()))
        return [session for _, session in newer]

    async def changes(self, clock: IReactorTime, seconds: float) -> AsyncIterator[list[Snapshot]]:
        """The sessions that have changed, at most this often, and never while none has."""
        version = 0
        while True:
            if self.version == version:
                await self.changed.wait()
            await deferLater(clock, seconds)
            changed, version = self.sessions_changed_after(version), self.version
            yield changed
