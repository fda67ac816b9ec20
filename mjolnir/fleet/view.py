"""The one view of managed and watched sessions, and who wants to hear of its changes."""

from collections.abc import AsyncIterator, Callable, Mapping
from functools import partial

from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Signal, Tasks, now_ms
from mjolnir.fleet.enrolment import Enrolment
from mjolnir.fleet.quota import pressure
from mjolnir.fleet.readings import Readings
from mjolnir.fleet.rows import FleetMember, managed_row, watched_row
from mjolnir.ledger.service import Ledger
from mjolnir.model.spend import Sums
from mjolnir.monitor.board import Board
from mjolnir.monitor.state import SessionState
from mjolnir.sessions.registry import Registry
from mjolnir.store.allowances import spend_of_each
from mjolnir.store.database import Database

# Before and after. The first is None for a new row, and the second for one that has gone.
Subscriber = Callable[[FleetMember | None, FleetMember | None], object]

_GLANCE_SECONDS = 0.1

_log = Logger()


class Fleet:
    """Managed sessions are priced only for `current` and `glances`, so an idle daemon never is."""

    def __init__(
        self,
        clock: IReactorTime,
        database: Database,
        board: Board,
        enrolment: Enrolment,
        registry: Registry,
        ledger: Ledger,
        readings: Readings,
        account_of: Callable[[SessionState], str | None],
    ) -> None:
        self._clock = clock
        self._database = database
        self._board = board
        self._enrolment = enrolment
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
        self._changed = Signal()
        self._tasks = Tasks()
        board.subscribe(self._board_changed)
        enrolment.subscribe(self._update)

    def start(self) -> None:
        quota = partial(self._on, self._readings.changed, self._update_all)
        spend = partial(self._on, self._ledger.changed, self._spend_changed)
        self._tasks.start_loop("Showing quota", self._clock, quota)
        self._tasks.start_loop("Showing spend", self._clock, spend)

    async def stop(self) -> None:
        await self._tasks.stop()

    @property
    def rows(self) -> Mapping[str, FleetMember]:
        return self._rows

    def subscribe(self, subscriber: Subscriber) -> Callable[[], None]:
        """It is called at once with each change, and must not wait. The result unsubscribes."""
        self._subscribers.append(subscriber)
        return lambda: self._subscribers.remove(subscriber)

    async def current(self) -> list[FleetMember]:
        """In order, and with all that was stored before it was asked for."""
        await self._enrolment.catch_up()
        async with self._pricing:
            managed = [row.id for row in self._rows.values() if row.managed]
            if managed and not (self._is_priced and self._spent.keys() >= set(managed)):
                await self._price(managed)
        return sorted(self._rows.values(), key=lambda row: row.rank)

    async def glances(self) -> AsyncIterator[list[FleetMember]]:
        """The rows now, and again after changes. A row that has not changed is the same object."""
        while True:
            rows = await self.current()
            version, is_priced = self._version, self._is_priced or not self._spent
            yield rows
            if version == self._version and is_priced:
                await self._changed.wait()
            await deferLater(self._clock, _GLANCE_SECONDS)

    async def _price(self, session_ids: list[str]) -> None:
        self._is_priced = True
        try:
            await self._ledger.settle()
            self._spent = await self._database.read(spend_of_each, session_ids)
        except BaseException:
            self._is_priced = False
            raise
        for session_id in session_ids:
            self._update(session_id)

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

    def _board_changed(self, before: SessionState | None, after: SessionState | None) -> None:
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
        if (session := self._board.sessions.get(session_id)) is None:
            return None
        account = self._account_of(session) or ""
        quota = pressure(account, self._readings.by_account.get(account), self._clock.seconds())
        row = watched_row(session, before, quota, now_ms(self._clock))
        if not session.managed:
            return row
        if (managed := self._registry.loaded(session_id)) is None:
            return None
        helpers = (self._rows.get(each.id) for each in self._registry.sharing(session_id))
        states = [each.state for each in helpers if each]
        return managed_row(row, managed.snapshot, self._spent.get(session_id), states)

    def _announce(self) -> None:
        self._version += 1
        self._changed.notify()
