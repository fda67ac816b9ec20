"""The prices that ship with genai-prices. Importing this takes half a second."""

from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal

from attrs import Factory, evolve, frozen
from genai_prices.data import providers
from genai_prices.data_snapshot import find_provider_by_id
from genai_prices.types import ModelInfo, ModelPrice, Provider, TieredPrices

from mjolnir.config.prices import Microdollars, Price
from mjolnir.ledger.rates import Rates

_KEYS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
_NAMES_FOR_A_TIER = ("speed", "service_tier", "processing")


@frozen
class ListedModel:
    provider: str
    _model: ModelInfo
    # By the identity of each price, which the model keeps alive. Some cannot be hashed.
    _converted: dict[tuple[object, ...], Rates | None] = Factory(dict)

    @property
    def context_window(self) -> int | None:
        return self._model.context_window

    def rates(self, at: float, tier: str) -> Rates | None:
        """A price may depend on the date, on the time of day, and on the tier of service."""
        context = dict.fromkeys(_NAMES_FOR_A_TIER, tier) if tier else None
        prices = self._model.get_prices(datetime.fromtimestamp(at, UTC), context)
        key = tuple(id(getattr(prices, f"{name}_mtok")) for name in _KEYS)
        if key not in self._converted:
            self._converted[key] = _tiered_rates(prices)
        return self._converted[key]


def look_up(model: str) -> ListedModel | None:
    for provider, name in _candidates(model):
        if found := provider.find_model(name, all_providers=providers):
            return ListedModel(provider.id, found)
    return None


def _candidates(model: str) -> Iterator[tuple[Provider, str]]:
    """The provider that is named, as in `openrouter/x/y`, and then the model's maker."""
    prefix, _, rest = model.partition("/")
    if rest and (named := find_provider_by_id(providers, prefix)):
        yield named, rest
    bare = model.rpartition("/")[2]
    # Bedrock spells it `us.anthropic.claude-…`.
    for name in (model, bare, bare.rpartition("anthropic.")[2]):
        for provider in providers:
            if provider.model_match and provider.model_match.is_match(name):
                yield provider, name


def _tiered_rates(prices: ModelPrice) -> Rates | None:
    given = {key: price for key in _KEYS if (price := getattr(prices, f"{key}_mtok")) is not None}
    if "input" not in given or "output" not in given:
        return None
    tiered = [price for price in given.values() if isinstance(price, TieredPrices)]
    starts = sorted({tier.start for price in tiered for tier in price.tiers})
    tiers = tuple((start, _rates(given, start + 1)) for start in starts)
    return evolve(_rates(given, 0), tiers=tiers)


def _rates(given: dict[str, Decimal | TieredPrices], prompt: int) -> Rates:
    def at_length(price: Decimal | TieredPrices) -> Microdollars:
        if isinstance(price, TieredPrices):
            reached = [tier.price for tier in price.tiers if prompt > tier.start]
            price = reached[-1] if reached else price.base
        return Microdollars(round(price * 10**6))

    prices = [at_length(given[key]) if key in given else None for key in _KEYS]
    return Rates.of(Price(*prices))  # type: ignore[arg-type]
