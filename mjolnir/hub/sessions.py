"""The monitor API's reading routes, served from the cache."""

from attrs import frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime
from twisted.web.http import Request

import mjolnir
from mjolnir.hub.access import Access
from mjolnir.hub.connection import HubConnection
from mjolnir.hub.frames import LONGEST_HELLO
from mjolnir.hub.listing import listing
from mjolnir.hub.workspace import HubWorkspaces
from mjolnir.protocol import Json
from mjolnir.web.handlers import typed
from mjolnir.web.websocket import WebSocket


@frozen
class HubSessionsResource:
    app = Klein()

    _clock: IReactorTime
    _access: Access
    _workspaces: HubWorkspaces

    @app.route("/version", methods=["GET"])
    @typed()
    def version(self) -> Json:
        return {"version": mjolnir.__version__}

    @app.route("/sessions", methods=["GET"])
    @typed()
    def sessions(self, request: Request) -> Json:
        workspace = self._workspaces[self._access.workspace(request)]
        return listing(
            (each, workspace.sessions_of(each["daemon_id"])) for each in workspace.machines()
        )

    @app.route("/agents", methods=["GET"])
    @typed()
    def agents(self, request: Request) -> list[Json]:
        daemons = self._workspaces[self._access.workspace(request)].daemons.values()
        return list({agent["name"]: agent for each in daemons for agent in each.agents}.values())

    @app.route("/sessions/stream", methods=["GET"])
    @typed()
    def stream(self, request: Request) -> WebSocket:
        link = HubConnection(
            self._clock, self._access, self._workspaces, self._access.secret(request)
        )
        return WebSocket(link.serve, LONGEST_HELLO)
