"""Routes for terminal dashboards: what they list, and requests that change what they show."""

from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated

from attrs import evolve, frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime
from twisted.web.server import Request

from mjolnir.api.control.session_guard import sender_of
from mjolnir.api.control.workspaces import workspace_view
from mjolnir.concurrency import Signal
from mjolnir.config import ConfigError
from mjolnir.config.editing import ConfigEdit
from mjolnir.fleet.managed_state import status_of
from mjolnir.model.errors import Conflict, Invalid, NotFound
from mjolnir.model.session import SessionRecord
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.workspaces import Workspaces
from mjolnir.shapes.annotations import Sends
from mjolnir.shapes.ui import (
    DashboardLists,
    SuspendedSession,
    UiAction,
    UiNotice,
    UiReceipt,
    UiRequest,
)
from mjolnir.web.events import EventSink, EventStream, Frame
from mjolnir.web.handlers import typed

# A dashboard that has stopped reading misses any before these.
_REMEMBERED_REQUESTS = 64


class UiRequestsResource:
    app = Klein()

    def __init__(
        self, registry: Registry, check_edits: Callable[[Sequence[ConfigEdit]], Awaitable[object]]
    ) -> None:
        self._registry = registry
        self._check_edits = check_edits
        self._recent: deque[UiNotice] = deque(maxlen=_REMEMBERED_REQUESTS)
        self._latest_id = 0
        self._dashboards = 0
        self._published = Signal()

    @app.route("/ui/requests", methods=["POST"])
    @typed()
    async def request(self, request: Request, body: UiRequest) -> UiReceipt:
        """Have every attached dashboard act as if its person had pressed the keys.

        Staged settings are only filled in: this never changes the configuration.
        """
        action = await self._checked(body.action)
        sender_id = sender_of(request, body.from_session_id)
        sender = None if sender_id is None else await self._known(sender_id)
        if not self._dashboards:
            raise Conflict("no dashboard is attached; `mj` at a terminal opens one")
        self._latest_id += 1
        receipt = UiReceipt(self._latest_id, self._dashboards)
        named = (sender.id, sender.title) if sender else ()
        self._recent.append(UiNotice(receipt.id, action, *named))
        self._published.notify()
        return receipt

    @app.route("/ui/requests", methods=["GET"])
    @typed()
    def attach(self) -> Annotated[EventStream, Sends(("request",), UiNotice)]:
        """Attach as a dashboard, and receive the requests that are made from now on."""
        return EventStream(self._follow)

    async def _follow(self, sink: EventSink) -> None:
        cursor = self._latest_id
        self._dashboards += 1
        try:
            while True:
                if cursor == self._latest_id:
                    await self._published.wait()
                frames = [Frame("request", each) for each in self._recent if each.id > cursor]
                cursor = self._latest_id
                await sink.send(frames)
        finally:
            self._dashboards -= 1

    async def _checked(self, action: UiAction) -> UiAction:
        if action.session_id is not None:
            session = await self._known(action.session_id)
            return evolve(action, session_id=session.id, placement=action.placement or "main")
        if action.edits is not None:
            try:
                await self._check_edits(action.edits)
            except ConfigError as error:
                raise Invalid(f"those settings cannot be used: {error}") from None
        return action

    async def _known(self, reference: str) -> SessionRecord:
        try:
            return (await self._registry.find(reference)).record
        except NotFound as error:
            raise Invalid(str(error)) from None


_UPDATE_SECONDS = 0.1


def suspended_session(session: Snapshot) -> SuspendedSession:
    record = session.record
    where = record.profile_id, record.target_id
    return SuspendedSession(
        record.id,
        record.workspace_id,
        record.title,
        *where,
        session.updated_at_ms,
        status_of(session),
    )


@frozen
class DashboardListsResource:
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

    async def _send(self, sink: EventSink) -> dict[str, tuple[str, SuspendedSession | None]]:
        sessions = await self._registry.snapshots()
        workspaces = map(workspace_view, await self._workspaces.all())
        suspended = (
            suspended_session(each)
            for each in sessions
            if each.lifecycle == "suspended" and each.record.parent_id is None
        )
        await sink.send([Frame("shelf", DashboardLists(tuple(workspaces), tuple(suspended)))])
        return {each.record.id: _place(each) for each in sessions}


def _place(session: Snapshot) -> tuple[str, SuspendedSession | None]:
    is_listed = session.lifecycle == "suspended"
    return session.record.workspace_id, suspended_session(session) if is_listed else None
