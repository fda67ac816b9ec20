"""What a dashboard lists besides the fleet: the workspaces, and the suspended sessions."""

from typing import Annotated

from attrs import frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime

from mjolnir.api.control.workspaces import WorkspaceView
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.workspaces import Workspaces
from mjolnir.web.contract import Sends
from mjolnir.web.events import EventSink, EventStream, Frame
from mjolnir.web.handlers import typed

_UPDATE_SECONDS = 0.1


@frozen
class SuspendedSession:
    id: str
    workspace_id: str
    title: str
    profile_id: str
    target_id: str
    updated_at_ms: int

    @classmethod
    def of(cls, session: Snapshot) -> "SuspendedSession":
        record = session.record
        where = record.profile_id, record.target_id
        return cls(record.id, record.workspace_id, record.title, *where, session.updated_at_ms)


@frozen
class DashboardLists:
    """`suspended` leaves out sub-agents."""

    workspaces: tuple[WorkspaceView, ...]
    suspended: tuple[SuspendedSession, ...]


@frozen
class UiShelfResource:
    app = Klein()

    _clock: IReactorTime
    _registry: Registry
    _workspaces: Workspaces
    _feed: Feed

    @app.route("/ui/shelf", methods=["GET"])
    @typed()
    def shelf(self) -> Annotated[EventStream, Sends(("shelf",), DashboardLists)]:
        """Follow the workspaces and the suspended sessions. Each frame holds all of them.

        A new workspace is reported with its first session.
        """
        return EventStream(self._follow)

    async def _follow(self, sink: EventSink) -> None:
        places = await self._send(sink)
        async for changed in self._feed.changes(self._clock, _UPDATE_SECONDS):
            has_moved = any(places.get(each.record.id) != _place(each) for each in changed)
            # The feed does not name a session that has gone.
            if has_moved or await self._registry.count() != len(places):
                places = await self._send(sink)

    async def _send(self, sink: EventSink) -> dict[str, tuple[str, bool]]:
        sessions = await self._registry.snapshots()
        workspaces = map(WorkspaceView.of, await self._workspaces.all())
        suspended = (
            SuspendedSession.of(each)
            for each in sessions
            if each.lifecycle == "suspended" and each.record.parent_id is None
        )
        await sink.send([Frame("shelf", DashboardLists(tuple(workspaces), tuple(suspended)))])
        return {each.record.id: _place(each) for each in sessions}


def _place(session: Snapshot) -> tuple[str, bool]:
    return session.record.workspace_id, session.lifecycle == "suspended"
