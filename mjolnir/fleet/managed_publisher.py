"""Publishing managed sessions to the monitor."""

from collections.abc import Callable

from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Tasks, uninterrupted
from mjolnir.fleet.managed_state import describe, is_on_show, state_of
from mjolnir.model.errors import Failed
from mjolnir.model.snapshot import Snapshot
from mjolnir.model.tokens import PriceList
from mjolnir.monitor.visible_sessions import VisibleSessions
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.registry import Registry
from mjolnir.store.database import Database
from mjolnir.store.observations import add_managed_conversation, managed_conversations
from mjolnir.store.transcript import turn_summary

_UPDATE_SECONDS = 0.1

_log = Logger()


class ManagedPublisher:
    def __init__(
        self,
        clock: IReactorTime,
        database: Database,
        feed: Feed,
        registry: Registry,
        visible_sessions: VisibleSessions,
        prices: PriceList,
    ) -> None:
        self._clock = clock
        self._database = database
        self._feed = feed
        self._registry = registry
        self._visible_sessions = visible_sessions
        self._prices = prices
        self._enrolled: set[str] = set()
        self._subscribers: list[Callable[[str], object]] = []
        self._version = 0
        self._lock = DeferredLock()
        self._tasks = Tasks()

    def subscribe(self, subscriber: Callable[[str], object]) -> None:
        """It is given the id of each session that changes, even if the monitor shows no change."""
        self._subscribers.append(subscriber)

    def start(self) -> None:
        """Before any transcript is watched."""
        self._visible_sessions.remember_managed(
            self._database.read_at_startup(managed_conversations)
        )
        self._tasks.start_loop("Showing managed sessions", self._clock, self._follow)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def catch_up(self) -> None:
        await uninterrupted(self._take_changes())

    async def _follow(self) -> None:
        async for _ in self._feed.changes(self._clock, _UPDATE_SECONDS):
            await self._take_changes()

    async def _take_changes(self) -> None:
        async with self._lock:
            changed = self._feed.sessions_changed_after(self._version)
            self._version = self._feed.version
            for number, session in enumerate(filter(is_on_show, changed)):
                if number:
                    # Twenty streaming sessions at once would keep a request waiting.
                    await deferLater(self._clock, 0)
                try:
                    await self._enrol(session)
                except Failed as error:
                    _log.warn("The monitor missed a change: {error}", error=str(error))
            for session_id in list(self._enrolled):
                loaded = self._registry.loaded(session_id)
                if loaded is None or not is_on_show(loaded.snapshot):
                    self._enrolled.remove(session_id)
                    self._visible_sessions.release(session_id)

    async def _enrol(self, session: Snapshot) -> None:
        session_id, turn, reply = session.record.id, session.conversation.last_turn, None
        if turn is not None and state_of(session) != "working":
            reply, _ = await self._database.read(turn_summary, session_id, turn)
        managed = describe(session, reply or "", self._clock.seconds(), self._prices)
        is_new = managed.native_id is not None and not self._visible_sessions.is_managed(
            managed.native_id
        )
        self._enrolled.add(session_id)
        self._visible_sessions.manage(managed)
        for subscriber in self._subscribers:
            subscriber(session_id)
        if is_new and managed.native_id is not None:
            await self._database.write_replayable(add_managed_conversation, managed.native_id)
