"""Listing sessions, and looking at one."""

from attrs import frozen
from klein import Klein

from mjolnir.api.control.views import SessionView
from mjolnir.sessions.registry import Registry
from mjolnir.web.handlers import typed


@frozen
class SessionQuery:
    workspace_id: str | None = None
    # Whether to include sub-agents.
    all: bool = True


@frozen
class SessionList:
    sessions: tuple[SessionView, ...]


@frozen
class SessionsResource:
    app = Klein()

    _registry: Registry

    @app.route("/sessions", methods=["GET"])
    @typed()
    async def list(self, query: SessionQuery) -> SessionList:
        """List sessions, the oldest first."""
        sessions = await self._registry.snapshots(query.workspace_id)
        listed = (each for each in sessions if query.all or each.record.parent_id is None)
        return SessionList(tuple(SessionView.of(each, detail=False) for each in listed))

    @app.route("/sessions/<session_id>", methods=["GET"])
    @typed()
    async def get(self, session_id: str) -> SessionView:
        """Get one session, with its last turn and any questions that it is waiting on."""
        return SessionView.of((await self._registry.find(session_id)).snapshot)
