"""The price list: the configuration's prices, and then the built-in ones."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING

from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import InThread
from mjolnir.config.prices import Microdollars, Price
from mjolnir.harnesses.model_names import at_tier, is_local, plain_name, tier_of
from mjolnir.ledger.rates import Rates
from mjolnir.model.tokens import Tokens

if TYPE_CHECKING:
    from mjolnir.ledger.builtin_prices import ListedModel

_LONG_CONTEXT = "[1m]"
# No price changes more often than this, in seconds.
_PRICE_STEP = 900
_FREE = Price(Microdollars(0), Microdollars(0), provider="local")


class PriceTable:
    """The prices under one configuration. It blocks until `Prices.load` has been awaited."""

    def __init__(self, overrides: Mapping[str, Price]) -> None:
        self.overrides = overrides
        self._named = {
            at_tier(plain_name(name), tier_of(name)).lower(): price
            for name, price in overrides.items()
        }
        self._find = lru_cache(1024)(self._search)
        self._rates = lru_cache(1024)(self._rates_at)

    def rates(self, model: str, at: float) -> Rates | None:
        return self._rates(model, at // _PRICE_STEP * _PRICE_STEP)

    def provider(self, model: str) -> str | None:
        price, listing = self._find(model)
        return (price.provider if price else None) or (listing.provider if listing else None)

    def context_window(self, model: str) -> int | None:
        if model.endswith(_LONG_CONTEXT):
            return 1_000_000
        price, listing = self._find(model)
        return (price.context_window if price else None) or (
            listing.context_window if listing else None
        )

    def _search(self, model: str) -> "tuple[Price | None, ListedModel | None]":
        from mjolnir.ledger.builtin_prices import look_up

        name = plain_name(model).lower()
        names = at_tier(name, tier_of(model)), name, name.rpartition("/")[2]
        price = next(filter(None, map(self._named.get, names)), None)
        if is_local(name):
            return price or _FREE, None
        return price, look_up(model.lower().partition("[")[0]) or look_up(name)

    def _rates_at(self, model: str, at: float) -> Rates | None:
        price, listing = self._find(model)
        if price:
            return Rates.of(price)
        rates = listing.rates(at, tier_of(model)) if listing else None
        # Claude's fast mode is never sold at the standard price, so that one would be a guess.
        is_fast = listing and listing.provider == "anthropic" and tier_of(model) == "fast"
        return None if listing and is_fast and rates == listing.rates(at, "") else rates


class Prices:
    """A `PriceList`. Await `load` before the first use, and no earlier: it costs 30 MB."""

    def __init__(
        self, clock: IReactorTime, in_thread: InThread, overrides: Callable[[], Mapping[str, Price]]
    ) -> None:
        self._clock = clock
        self._in_thread = in_thread
        self._overrides = overrides
        self._price_table = PriceTable({})
        self._is_loaded = False

    async def load(self) -> None:
        """After the first time, it returns at once."""
        if not self._is_loaded:
            await self._in_thread(import_module, "mjolnir.ledger.builtin_prices")
            self._is_loaded = True

    @property
    def price_table(self) -> PriceTable:
        if (overrides := self._overrides()) != self._price_table.overrides:
            self._price_table = PriceTable(overrides)
        return self._price_table

    def cost(self, model: str, tokens: Tokens) -> int | None:
        rates = self.price_table.rates(model, self._clock.seconds())
        return None if rates is None else sum(rates.costs(tokens.counts))

    def context_window(self, model: str) -> int | None:
        return self.price_table.context_window(model)
