"""What a model's tokens cost, in billionths of a dollar and in estimated CO2e."""

from collections.abc import Sequence

from attrs import frozen

from mjolnir.config.prices import Price

# Of input, output, cache reads and cache writes.
Costs = tuple[int, int, int, int]


@frozen
class Rates:
    """In millionths of a dollar for a million tokens."""

    input: int
    output: int
    cache_read: int
    cache_write_5m: int
    cache_write_1h: int
    # Each applies to the whole of a response whose prompt is longer than its number. Ascending.
    tiers: tuple[tuple[int, "Rates"], ...] = ()

    @classmethod
    def of(cls, price: Price) -> "Rates":
        cache_read = price.input if price.cache_read is None else price.cache_read
        cache_write = price.input if price.cache_write is None else price.cache_write
        for_an_hour = cache_write if price.cache_write_1h is None else price.cache_write_1h
        return cls(price.input, price.output, cache_read, cache_write, for_an_hour)

    def costs(self, counts: Sequence[int], is_one_response: bool = True) -> Costs:
        """The counts are those of `Tokens`. A sum says nothing of any one prompt's length."""
        given, output, read, for_minutes, for_an_hour = counts
        rates = self
        for longer_than, dearer in self.tiers:
            if is_one_response and given + read + for_minutes + for_an_hour > longer_than:
                rates = dearer
        written = for_minutes * rates.cache_write_5m + for_an_hour * rates.cache_write_1h
        return (
            (given * rates.input + 500) // 1000,
            (output * rates.output + 500) // 1000,
            (read * rates.cache_read + 500) // 1000,
            (written + 500) // 1000,
        )


def share(cost: int, weights: Costs) -> Costs:
    """Split a cost in proportion, losing nothing. Output takes what rounding leaves."""
    whole = sum(weights) or 1
    given, _, read, written = (cost * weight // whole for weight in weights)
    return given, cost - given - read - written, read, written


# Grams for a token, as each provider has disclosed for a typical prompt: Google in August 2025,
# and Mistral in July 2025.
_DISCLOSED = {"gemini": 0.00003, "mistral": 0.00285, "mixtral": 0.00285}
# 0.0003 Wh a token (Epoch AI), a PUE of 1.15 (EcoLogits), and 460 g a kWh (Ember).
_FALLBACK = 0.0001587


def grams_per_token(model: str) -> float:
    return next((grams for name, grams in _DISCLOSED.items() if name in model.lower()), _FALLBACK)
