"""Tokens, money and carbon, with each response counted once."""

from operator import add, sub
from typing import cast

from attrs import Factory, define, frozen

from mjolnir.harnesses.model_names import plain_name
from mjolnir.model.tokens import PriceList, Tokens
from mjolnir.monitor.events import Used
from mjolnir.monitor.reading.bounds import remember
from mjolnir.monitor.reading.models import FALLBACK_GRAMS, disclosed_grams

_RECENT_RESPONSES = 64
_RECENT_TURNS = 50
BILLION = 10**9

# Input, output, cache read, and cache writes for five minutes and for an hour.
Counts = tuple[int, int, int, int, int]
_NOTHING: Counts = (0, 0, 0, 0, 0)


@frozen
class CountedResponse:
    counts: Counts = _NOTHING
    cost: float = 0
    is_own_cost: bool = False


_UNSEEN = CountedResponse()


@define
class Spending:
    counts: Counts = _NOTHING
    cost: float = 0
    """In billionths of a dollar."""
    co2_grams: float = 0
    has_undisclosed_co2: bool = False
    recent: dict[str, CountedResponse] = Factory(dict)
    cache_writes_by_turn: list[int] = Factory(list)

    @property
    def tokens(self) -> Tokens:
        return Tokens(*self.counts)

    def turn_began(self) -> None:
        self.cache_writes_by_turn = [*self.cache_writes_by_turn[-_RECENT_TURNS:], 0]

    def used(self, event: Used, model: str, prices: PriceList) -> None:
        """Priced here, since a long prompt changes the rate and a sum cannot show that."""
        before, tokens = self.recent.pop(event.response, _UNSEEN), event.tokens
        if before is not _UNSEEN:
            tokens = Tokens(*map(max, before.counts, tokens.counts))
        counts = tokens.counts
        if event.cost_usd:
            cost = max(event.cost_usd * BILLION, before.cost if before.is_own_cost else 0)
            after = CountedResponse(counts, cost, is_own_cost=True)
        elif before.is_own_cost or counts == before.counts:
            after = CountedResponse(counts, before.cost, before.is_own_cost)
        else:
            after = CountedResponse(counts, prices.cost(model, tokens) or 0)
        remember(self.recent, event.response, after, _RECENT_RESPONSES)
        self.cost += after.cost - before.cost
        if counts != before.counts:
            self._add(cast(Counts, tuple(map(sub, counts, before.counts))), model)

    def _add(self, growth: Counts, model: str) -> None:
        self.counts = cast(Counts, tuple(map(add, self.counts, growth)))
        grams = disclosed_grams(plain_name(model))
        self.co2_grams += sum(growth) * (grams or FALLBACK_GRAMS)
        self.has_undisclosed_co2 |= grams is None
        if self.cache_writes_by_turn:
            self.cache_writes_by_turn[-1] += growth[3] + growth[4]
