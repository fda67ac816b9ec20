"""The sessions on show, their stream, and focus."""

import json

from attrs import frozen
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IReactorTime

from mjolnir.api.monitor.dashboard import Json, dashboard, summary
from mjolnir.model.errors import Invalid, NotFound
from mjolnir.monitor.board import Board
from mjolnir.monitor.broadcasts import Broadcasts
from mjolnir.monitor.focus import Focus
from mjolnir.web.errors import Rejection
from mjolnir.web.rendering import JSON
from mjolnir.web.replies import Content
from mjolnir.web.routes import route
from mjolnir.web.websocket import Peer, WebSocket


@frozen
class MonitorSessionsResource:
    _clock: IReactorTime
    _board: Board
    _broadcasts: Broadcasts
    _focus: Focus

    @route("GET", "/api/v1/sessions")
    def sessions(self) -> Json:
        return dashboard(self._board.sessions.values(), self._clock.seconds())

    @route("GET", "/state")
    def state(self) -> Content:
        """Indented, since people read it."""
        text = json.dumps(summary(self._board.sessions.values(), self._clock.seconds()), indent=2)
        return Content(f"{text}\n".encode(), JSON)

    @route("GET", "/api/v1/sessions/stream")
    def stream(self) -> WebSocket:
        async def serve(peer: Peer) -> None:
            with self._broadcasts.listening(peer.send):
                await Deferred()

        return WebSocket(serve)

    @route("POST", "/api/v1/sessions/<session_id>/focus")
    async def focus(self, session_id: str) -> None:
        session = self._board.sessions.get(session_id)
        if session is None:
            raise NotFound(f"there is no session {session_id!r}")
        if session.launcher is None:
            raise Rejection(422, "nothing is known of this session's terminal")
        self._broadcasts.focus_requested(session)
        await self._focus.switch_to(session.launcher)

    @route("POST", "/api/v1/sessions//focus")
    @route("POST", "/api/v1/sessions/focus")
    def focus_nothing(self) -> None:
        raise Invalid("the path has no session id")
