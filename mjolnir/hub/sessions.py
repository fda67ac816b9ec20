"""The monitor API's reading routes on a hub, which list many daemons' sessions as one daemon's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from attrs import frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime
from twisted.web.http import Request

import mjolnir
from mjolnir.hub.access import Access
from mjolnir.hub.connection import HubConnection
from mjolnir.hub.frames import LONGEST_HELLO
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


_DEEPEST = 8


def listing(daemons: Iterable[tuple[Json, list[Json]]]) -> Json:
    """Each daemon comes as its description and its sessions, which this changes."""
    groups: defaultdict[str, list[Json]] = defaultdict(list)
    described = []
    for daemon, sessions in daemons:
        described.append(daemon)
        for session in sessions:
            session.pop("children", None)
            session.update(daemon_id=daemon["daemon_id"], daemon_label=daemon["daemon_label"])
        for session in _nested(sessions):
            groups[session.get("project_name") or "unknown"].append(session)
    return {
        "groups": [{"name": name, "agents": groups[name]} for name in sorted(groups)],
        "daemons": described,
    }


def _nested(sessions: list[Json]) -> Iterator[Json]:
    """Those at the top. One whose ancestors form a circle, or are too many, is among them."""
    by_id = {each["session_id"]: each for each in sessions}

    def parent_of(session: Json | None) -> Json | None:
        return by_id.get(session.get("parent_session_id")) if session else None

    for session in sessions:
        ancestor = parent = parent_of(session)
        for _ in range(_DEEPEST):
            ancestor = parent_of(ancestor)
        if parent is None or ancestor is not None:
            yield session
        else:
            parent.setdefault("children", []).append(session)
