"""The one ledger of managed and watched sessions."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import date, tzinfo
from functools import cache
from itertools import pairwise
from sqlite3 import Connection

from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import Signal, now_ms
from mjolnir.ledger.prices import Prices
from mjolnir.ledger.sum_levels import read_cells
from mjolnir.ledger.transactions import LedgerTransactions
from mjolnir.model.spend import Axis, Cell, Period, Posting, Selection, Sums
from mjolnir.store.database import Database
from mjolnir.store.ledger import entries, spend, turns
from mjolnir.store.ledger.spend import of_periods
from mjolnir.zones import day_of, day_span


class Ledger:
    """Every answer covers all that was stored before it was asked for.

    A managed turn is priced only when somebody asks, so a daemon that is never asked never loads
    the price list. `changed` wakes its waiters when an answer may be different.
    """

    def __init__(
        self,
        clock: IReactorTime,
        database: Database,
        prices: Prices,
        zone: tzinfo,
        reread_configuration: Callable[[], Awaitable[object]],
    ) -> None:
        self._clock = clock
        self._database = database
        self._prices = prices
        self._reread_configuration = reread_configuration
        self._lock = DeferredLock()
        self._basis: Mapping[str, str] = {}
        self.zone = zone
        self.changed = Signal()

    async def post(self, postings: Sequence[Posting], read: Mapping[str, str]) -> None:
        """A response may be posted any number of times. `read` stamps the transcripts now in."""
        if postings:
            await self._prices.load()
        async with self._lock:
            transactions = await self._transactions()
            is_news = await self._database.write_replayable(transactions.post, postings, read)
        if is_news:
            self.changed.notify()

    async def prepare(self) -> None:
        """Do now what the first post would wait for."""
        await self._prices.load()

    async def sources(self) -> dict[str, str]:
        """The stamps that have been posted."""
        return await self._database.read(entries.load_sources)

    async def settle(self) -> None:
        """Take in the managed turns that have ended, and any change of prices."""
        await self._reread_configuration()
        async with self._lock:
            transactions = await self._transactions()
            while await self._database.read(turns.is_unsettled):
                await self._prices.load()
                await self._database.write_replayable(transactions.settle)

    async def cells(
        self, periods: Sequence[Period], axes: Sequence[Axis], selection: Selection
    ) -> list[Cell]:
        """Spend in each of these periods, which are in order, grouped by the axes."""
        await self.settle()
        return await self._database.read(read_cells, self.zone, periods, axes, selection)

    async def of_sessions(self, session_ids: Sequence[str]) -> dict[str, Sums]:
        """Of each that has spent anything, managed or watched, with its agent's own sub-agents."""
        await self.settle()
        return await self._database.read(spend.of_sessions, session_ids)

    async def of_turns(self, session_id: str, starts_ms: Sequence[int]) -> list[Sums]:
        """What a managed session spent from each of these times until the next."""
        await self.settle()
        periods = list(pairwise([*starts_ms, 2**62]))
        return await self._database.read(of_periods, session_id, periods)

    async def of_workspace(self, workspace_id: str, day: date | None = None) -> Sums:
        """On one day in the daemon's time zone, today unless it is given."""
        period = day_span(day or day_of(now_ms(self._clock), self.zone), self.zone)
        cells = await self.cells([period], (), Selection(workspace_id=workspace_id))
        return Sums.of(cell.sums for cell in cells)

    async def _transactions(self) -> LedgerTransactions:
        price_table, write = self._prices.price_table, self._database.write_replayable
        transactions = LedgerTransactions(price_table, self.zone)
        basis = {
            "prices": f"{_catalogue_version()} {price_table.overrides}",
            "zone": str(self.zone),
        }
        if basis == self._basis:
            return transactions
        self._basis = {}
        stored = await self._database.read(_stored_basis)
        if stored is None:
            await write(entries.save_basis, basis)
        elif stored != basis:
            await self._prices.load()
            # If this is cut short, the figures are of neither basis.
            await write(entries.save_basis, {"prices": ""})
            last = "" if stored.get("prices") != basis["prices"] else None
            while last is not None:
                last = await write(transactions.reprice, last)
            await write(transactions.rebase, basis)
        self._basis = basis
        return transactions


def _stored_basis(db: Connection) -> dict[str, str] | None:
    """None while there is nothing to go by it."""
    return entries.load_basis(db) if spend.extent(db) else None


@cache
def _catalogue_version() -> str:
    from importlib.metadata import version

    return version("genai-prices")
