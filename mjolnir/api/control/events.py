"""The route that streams events."""

import re
from contextlib import aclosing
from typing import Annotated, get_args

from attrs import frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime
from twisted.web.server import Request

from mjolnir.concurrency import now_ms
from mjolnir.model.errors import Invalid
from mjolnir.model.snapshot import Activity, Snapshot
from mjolnir.sessions.conversation.event_subscriptions import EventSubscriptions
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.sessions.workspaces import Workspaces
from mjolnir.shapes.annotations import Header, Sends
from mjolnir.shapes.events import (
    ActivityChanged,
    ActivityDetails,
    ActivityView,
    Event,
    EventsQuery,
    FrameType,
)
from mjolnir.web.events import EventSink, EventStream, Frame, numbered_frame
from mjolnir.web.handlers import typed

_LAST_EVENT_ID = Header("Last-Event-ID", "The cursor, as in `after_seq`.")
_FRAMES = Sends(get_args(FrameType), Event)

ResumingRequest = Annotated[Request, _LAST_EVENT_ID]


def _activity_of(session: Snapshot) -> ActivityView:
    activity = session.activity
    return ActivityView(
        state=activity,
        details=_details(session, activity),
        is_idle=session.is_idle,
        waiting_for_input=bool(session.pending_elicitations),
        capacity_retry=session.retry is not None,
    )


def _details(session: Snapshot, activity: Activity) -> ActivityDetails | None:
    turn = session.conversation.state.turn
    if not session.record.phase.is_live:
        return ActivityDetails("lifecycle", label=session.progress or session.lifecycle)
    if activity.state == "idle":
        return ActivityDetails("idle", idle_since_ms=activity.since_ms)
    if activity.state == "background":
        return ActivityDetails("background", background_started_at_ms=activity.started_at_ms)
    if activity.state not in ("turn", "tool"):
        return None
    return ActivityDetails(
        "turn" if activity.state == "turn" else "step",
        turn_started_at_ms=turn.started_at_ms if turn else activity.started_at_ms,
        step_started_at_ms=activity.started_at_ms if activity.state == "tool" else None,
        last_activity_at_ms=activity.last_activity_at_ms,
    )


def resume_cursor(after_seq: int | None, request: Request) -> int | None:
    """The cursor in the query or in `Last-Event-ID`, which must agree."""
    cursors = set() if after_seq is None else {after_seq}
    for header in request.requestHeaders.getRawHeaders(_LAST_EVENT_ID.name.encode()) or ():
        if not re.fullmatch(rb"-?[0-9]{1,19}", header):
            raise Invalid("Last-Event-ID must be an event's sequence number")
        cursors.add(int(header))
    if len(cursors) > 1:
        raise Invalid("`after_seq` and Last-Event-ID name different cursors")
    return min(cursors, default=None)


@frozen
class EventsResource:
    app = Klein()

    _clock: IReactorTime
    _registry: Registry
    _workspaces: Workspaces
    _subscriptions: EventSubscriptions

    @app.route("/events", methods=["GET"])
    @typed()
    async def events(
        self, query: EventsQuery, request: ResumingRequest
    ) -> Annotated[EventStream, _FRAMES]:
        """Follow durable events from a cursor, and each session's current activity."""
        cursor = self._subscriptions.cursor(resume_cursor(query.after_seq, request))
        session = None if query.session_id is None else await self._registry.find(query.session_id)
        if query.workspace_id is not None:
            await self._workspaces.choose(query.workspace_id)
        return EventStream(lambda sink: self._follow(cursor, session, query.workspace_id, sink))

    async def _follow(
        self, cursor: int, session: Session | None, workspace_id: str | None, sink: EventSink
    ) -> None:
        shown: dict[str, ActivityView] = {}
        async with aclosing(self._subscriptions.follow(cursor, session, workspace_id)) as following:
            async for news in following:
                frames = [numbered_frame(each.seq, each.type, each.json) for each in news.events]
                for each in news.sessions:
                    if (activity := _activity_of(each)) != shown.get(each.record.id):
                        shown[each.record.id] = activity
                        frames.append(self._activity_frame(each.record.id, activity, news.position))
                if frames:
                    await sink.write(b"".join(frames))

    def _activity_frame(self, session_id: str, activity: ActivityView, position: int) -> bytes:
        data = ActivityChanged(activity)
        event = Event(position, session_id, now_ms(self._clock), "activity_changed", data)
        return Frame(event.type, event).encode()
