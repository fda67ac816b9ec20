"""Telling a hub of each change. While it is behind, only the ids of what changed are kept."""

from collections.abc import Callable, Sequence
from typing import Protocol

import orjson
from twisted.internet.interfaces import IReactorTime

from mjolnir.hub import frames
from mjolnir.monitor.state import SessionState
from mjolnir.notify.session_reports import SessionReports
from mjolnir.web.rendering import render

_SNAPSHOT_BYTES = frames.LONGEST_FRAME // 2


class Hub(Protocol):
    full: bool
    drained: Callable[[], None]

    def send(self, text: str) -> None: ...


class Forwarder:
    """Starts with a snapshot, and lasts as long as one link."""

    def __init__(
        self,
        clock: IReactorTime,
        session_reports: SessionReports,
        agents: Sequence[object],
        hub: Hub,
    ) -> None:
        self._clock = clock
        self._session_reports = session_reports
        self._hub = hub
        self._stale = dict.fromkeys(session_reports.session_table.sessions)
        self._known: set[str] = set()
        self.stop = session_reports.session_table.subscribe(self._changed)
        hub.drained = self._flush
        self._send("daemon_snapshot", sessions=self._first_sessions(), agents=agents)
        self._flush()

    def _first_sessions(self) -> list[object]:
        """As many as fit in a frame. The rest follow one by one."""
        sessions: list[object] = []
        size = 0
        for session_id in list(self._stale):
            text = render(self._session_reports.of(session_id))
            if (size := size + len(text)) > _SNAPSHOT_BYTES:
                break
            sessions.append(orjson.loads(text))
            self._known.add(session_id)
            del self._stale[session_id]
        return sessions

    def _changed(self, before: SessionState | None, after: SessionState | None) -> None:
        if after is not None:
            self._stale[after.session_id] = None
        elif before is not None and before.session_id in self._known:
            self._stale[before.session_id] = None
        elif before is not None:
            self._stale.pop(before.session_id, None)
        self._flush()

    def _flush(self) -> None:
        while self._stale and not self._hub.full:
            session_id = next(iter(self._stale))
            del self._stale[session_id]
            if session := self._session_reports.of(session_id):
                kind = "session_updated" if session_id in self._known else "session_created"
                self._known.add(session_id)
            else:
                kind, session = "session_deleted", {"session_id": session_id}
                self._known.discard(session_id)
            now = int(self._clock.seconds())
            self._send("push", ts=now, msg={"type": kind, "session": session})

    def _send(self, kind: str, **fields: object) -> None:
        self._hub.send(render({"type": kind, **fields}).decode())
