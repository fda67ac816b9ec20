"""The fleet: one sorted list of managed and watched sessions, with its subscribers."""

from collections.abc import AsyncIterator, Callable, Mapping
from functools import partial

from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Signal, Tasks, now_ms
from mjolnir.fleet.managed_publisher import ManagedPublisher
from mjolnir.fleet.rows import managed_row, rank, watched_row, with_spend
from mjolnir.ledger.service import Ledger
from mjolnir.model.spend import Sums
from mjolnir.monitor.state import SessionState
from mjolnir.monitor.visible_sessions import VisibleSessions
from mjolnir.quota.readings import Readings
from mjolnir.quota.rules import pressure
from mjolnir.sessions.registry import Registry
from mjolnir.shapes.fleet import FleetMember

# Before and after. The first is None for a new row, and the second for one that has gone.
Subscriber = Callable[[FleetMember | None, FleetMember | None], object]

_UPDATE_SECONDS = 0.1
_MONITOR_PRICING_SECONDS = 0.5

_log = Logger()


class FleetService:
    """Every cost is the ledger's, which is asked only while someone may be looking."""

    def __init__(
        self,
        clock: IReactorTime,
        visible_sessions: VisibleSessions,
        managed_publisher: ManagedPublisher,
        registry: Registry,
        ledger: Ledger,
        readings: Readings,
        account_of: Callable[[SessionState], str | None],
    ) -> None:
        self._clock = clock
        self._visible_sessions = visible_sessions
        self._session_table = visible_sessions.everything
        self._managed_publisher = managed_publisher
        self._registry = registry
        self._ledger = ledger
        self._readings = readings
        self._account_of = account_of
        self._rows: dict[str, FleetMember] = {}
        self._subscribers: list[Subscriber] = []
        self._spent: dict[str, Sums] = {}
        self._is_priced = False
        self._pricing = DeferredLock()
        self._version = 0
        self.quota_version = 0
        self.consent_version = 0
        self._changed = Signal()
        self._tasks = Tasks()
        visible_sessions.public.subscribe(lambda before, after: self._changed.notify())
        self._session_table.subscribe(self._session_table_changed)
        managed_publisher.subscribe(self._update)

    def start(self) -> None:
        quota = partial(self._on, self._readings.changed, self._update_all)
        spend = partial(self._on, self._ledger.changed, self._spend_changed)
        self._tasks.start_loop("Showing quota", self._clock, quota)
        self._tasks.start_loop("Showing spend", self._clock, spend)
        self._tasks.start_loop("Pricing sessions", self._clock, self._price_for_the_monitor)

    async def stop(self) -> None:
        await self._tasks.stop()

    @property
    def rows(self) -> Mapping[str, FleetMember]:
        return self._rows

    def subscribe(self, subscriber: Subscriber) -> Callable[[], None]:
        """It is called at once with each change, and must not wait. The result unsubscribes."""
        self._subscribers.append(subscriber)
        return lambda: self._subscribers.remove(subscriber)

    def consent_changed(self) -> None:
        self.consent_version += 1
        self._announce()

    async def current(self) -> list[FleetMember]:
        """In order, and with all that was stored before it was asked for."""
        await self._managed_publisher.catch_up()
        await self._price()
        return sorted(self._rows.values(), key=rank)

    async def changes(self) -> AsyncIterator[list[FleetMember]]:
        """The rows now, and again after changes. A row that has not changed is the same object."""
        while True:
            rows = await self.current()
            version, is_priced = self._version, self._is_priced or not self._spent
            yield rows
            if version == self._version and is_priced:
                await self._changed.wait()
            await deferLater(self._clock, _UPDATE_SECONDS)

    async def _price(self) -> None:
        async with self._pricing:
            wanted = [row.id for row in self._rows.values() if _is_whole(row)]
            if not wanted or (self._is_priced and self._spent.keys() >= set(wanted)):
                return
            self._is_priced = True
            try:
                found = await self._ledger.of_sessions(wanted)
            except BaseException:
                self._is_priced = False
                raise
            self._spent = {each: found.get(each, Sums()) for each in wanted if each in self._rows}
            for session_id, spent in list(self._spent.items()):
                self._visible_sessions.show_spend(session_id, spent)
                self._update(session_id)

    async def _price_for_the_monitor(self) -> None:
        """Its clients and a hub are sent each change without asking."""
        while True:
            await self._changed.until(self._monitor_lacks_prices)
            await deferLater(self._clock, _MONITOR_PRICING_SECONDS)
            await self._price()

    def _monitor_lacks_prices(self) -> bool:
        shown = (self._rows.get(each) for each in self._visible_sessions.public.sessions)
        return any(
            row and _is_whole(row) and not (self._is_priced and row.id in self._spent)
            for row in shown
        )

    async def _on(self, signal: Signal, react: Callable[[], None]) -> None:
        while True:
            await signal.wait()
            react()

    def _spend_changed(self) -> None:
        if self._spent or self._pricing.locked:
            self._is_priced = False
            self._announce()

    def _update_all(self) -> None:
        for session_id in list(self._rows):
            self._update(session_id)
        self.quota_version += 1
        self._announce()

    def _session_table_changed(
        self, before: SessionState | None, after: SessionState | None
    ) -> None:
        if session := after or before:
            self._update(session.session_id)

    def _update(self, session_id: str) -> None:
        before = self._rows.get(session_id)
        after = self._row(session_id, before)
        if after == before:
            return
        if after is None:
            del self._rows[session_id]
            self._spent.pop(session_id, None)
        else:
            self._rows[session_id] = after
        for subscriber in list(self._subscribers):
            with _log.failuresHandled("A subscriber to the fleet failed"):
                subscriber(before, after)
        if (row := after or before) and row.managed and row.parent_id:
            self._update(row.parent_id)
        self._announce()

    def _row(self, session_id: str, before: FleetMember | None) -> FleetMember | None:
        if (session := self._session_table.sessions.get(session_id)) is None:
            return None
        account = self._account_of(session) or ""
        quota = pressure(account, self._readings.by_account.get(account), self._clock.seconds())
        row = watched_row(session, before, quota, now_ms(self._clock))
        row = with_spend(row, self._spent.get(session_id))
        if not session.managed:
            return row
        if (managed := self._registry.loaded(session_id)) is None:
            return None
        helpers = (self._rows.get(each.id) for each in self._registry.sharing(session_id))
        states = [each.state for each in helpers if each]
        return managed_row(row, managed.snapshot, states)

    def _announce(self) -> None:
        self._version += 1
        self._changed.notify()


def _is_whole(row: FleetMember) -> bool:
    """What an agent's own sub-agent spends is a part of its parent's figure."""
    return row.managed or row.parent_id is None
