"""Routes that list, stream, focus and chart the sessions that the monitor shows."""

import json

from attrs import frozen
from klein import Klein
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IReactorTime

from mjolnir.api.monitor.listings import dashboard, summary
from mjolnir.ledger.history.query import ChartQuery
from mjolnir.ledger.history.service import Charts
from mjolnir.model.errors import Invalid, NotFound
from mjolnir.monitor.broadcasts import Broadcasts
from mjolnir.monitor.consent.permissions import MANAGED_SESSIONS
from mjolnir.monitor.focus import Focus
from mjolnir.monitor.interfaces import Grants
from mjolnir.monitor.session_table import SessionTable
from mjolnir.protocol import Json
from mjolnir.web.errors import Rejection
from mjolnir.web.handlers import typed
from mjolnir.web.rendering import JSON
from mjolnir.web.replies import Content
from mjolnir.web.websocket import WebSocket, WebSocketPeer


@frozen
class MonitorSessionsResource:
    app = Klein()

    _clock: IReactorTime
    _session_table: SessionTable
    _broadcasts: Broadcasts
    _focus: Focus

    @app.route("/api/v1/sessions", methods=["GET"])
    @typed()
    def sessions(self) -> Json:
        return dashboard(self._session_table.sessions.values(), self._clock.seconds())

    @app.route("/state", methods=["GET"])
    @typed()
    def state(self) -> Content:
        """Indented, since people read it."""
        text = json.dumps(
            summary(self._session_table.sessions.values(), self._clock.seconds()), indent=2
        )
        return Content(f"{text}\n".encode(), JSON)

    @app.route("/api/v1/sessions/stream", methods=["GET"])
    @typed()
    def stream(self) -> WebSocket:
        async def serve(peer: WebSocketPeer) -> None:
            with self._broadcasts.listening(peer.send):
                await Deferred()

        return WebSocket(serve)

    @app.route("/api/v1/sessions/<session_id>/focus", methods=["POST"])
    @typed()
    async def focus(self, session_id: str) -> None:
        session = self._session_table.sessions.get(session_id)
        if session is None:
            raise NotFound(f"there is no session {session_id!r}")
        if session.launcher is None:
            raise Rejection(422, "nothing is known of this session's terminal")
        self._broadcasts.focus_requested(session)
        await self._focus.switch_to(session.launcher)

    @app.route("/api/v1/sessions//focus", methods=["POST"])
    @app.route("/api/v1/sessions/focus", methods=["POST"])
    @typed()
    def focus_nothing(self) -> None:
        raise Invalid("the path has no session id")


@frozen
class MonitorHistoryResource:
    app = Klein()

    _history: Charts
    _grants: Grants

    @app.route("/api/v1/history", methods=["GET"])
    @typed()
    async def history(self, query: ChartQuery) -> Json:
        """Draw a chart. Managed sessions are in it only with consent."""
        return await self._history.chart(query, self._grants.is_granted(*MANAGED_SESSIONS))
