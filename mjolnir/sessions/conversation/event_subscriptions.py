"""Following events. A subscriber is a cursor, so a slow one costs no memory."""

from collections.abc import AsyncGenerator

from attrs import frozen
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.model.errors import Invalid
from mjolnir.model.events import EventFilter, StoredEvent
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.events import events_after

# A subscriber that has just been served waits this long, so that many cannot slow a busy turn.
_REST_SECONDS = 0.1
# Those that every session wakes rest longer once there are many, which bounds their total cost.
_SHARED_DELIVERIES_PER_SECOND = 200


@frozen
class EventBatch:
    events: list[StoredEvent]
    # Sessions that may have changed. Only given once the events have caught up.
    sessions: list[Snapshot]
    position: int


class EventSubscriptions:
    def __init__(
        self, clock: IReactorTime, database: Database, feed: Feed, registry: Registry
    ) -> None:
        self._clock = clock
        self._database = database
        self._feed = feed
        self._registry = registry
        self._resting = 0

    def cursor(self, asked: int | None) -> int:
        frontier = self._feed.frontier
        if asked is not None and not 0 <= asked <= frontier:
            raise Invalid(f"the cursor {asked} is not between 0 and the last event, {frontier}")
        return frontier if asked is None else asked

    async def follow(
        self, cursor: int, session: Session | None, workspace_id: str | None
    ) -> AsyncGenerator[EventBatch, None]:
        """Ends only when the one session that is being followed is destroyed."""
        feed, wanted = self._feed, EventFilter(session.id if session else None, workspace_id)
        version = feed.version
        everyone = [session.snapshot] if session else await self._registry.snapshots(workspace_id)
        while True:
            if version < feed.dropped_version and session is None:
                version, everyone = feed.version, await self._registry.snapshots(workspace_id)
            while (events := feed.events_after(cursor)) is None:
                page, cursor = await self._database.read(
                    events_after, cursor, feed.frontier, wanted
                )
                yield EventBatch(page, [], cursor)
            changed = {each.record.id: each for each in everyone}
            changed |= {each.record.id: each for each in feed.sessions_changed_after(version)}
            cursor, version, everyone = feed.frontier, feed.version, []
            shown = session.snapshot if session else None
            if session or workspace_id:
                events = [e for e in events if wanted.admits(e.session_id, e.workspace_id)]
            yield EventBatch(
                events,
                [
                    each
                    for each in changed.values()
                    if wanted.admits(each.record.id, each.record.workspace_id)
                ],
                cursor,
            )
            if shown and shown.is_gone:
                return
            await (deferLater(self._clock, _REST_SECONDS) if session else self._shared_rest())
            await self._change(session, shown, version)

    async def _shared_rest(self) -> None:
        self._resting += 1
        try:
            seconds = max(_REST_SECONDS, self._resting / _SHARED_DELIVERIES_PER_SECOND)
            await deferLater(self._clock, seconds)
        finally:
            self._resting -= 1

    async def _change(self, session: Session | None, shown: Snapshot | None, version: int) -> None:
        if session is not None:
            await session.changed.until(lambda: session.snapshot is not shown)
        else:
            await self._feed.changed.until(lambda: self._feed.version != version)
