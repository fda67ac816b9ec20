"""What a model charges, and the arithmetic of money. Costs are in billionths of a dollar."""

from attrs import frozen

from mjolnir.config.prices import Price
from mjolnir.model.tokens import Tokens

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

    def for_response(self, tokens: Tokens) -> "Rates":
        for longer_than, rates in reversed(self.tiers):
            if tokens.total - tokens.output > longer_than:
                return rates
        return self

    def costs(self, tokens: Tokens) -> Costs:
        written = (
            tokens.cache_write_5m * self.cache_write_5m
            + tokens.cache_write_1h * self.cache_write_1h
        )
        return (
            (tokens.input * self.input + 500) // 1000,
            (tokens.output * self.output + 500) // 1000,
            (tokens.cache_read * self.cache_read + 500) // 1000,
            (written + 500) // 1000,
        )


def share(cost: int, weights: Costs) -> Costs:
    """Split a cost in proportion, losing nothing. Output takes what rounding leaves."""
    whole = sum(weights) or 1
    given, _, read, written = (cost * weight // whole for weight in weights)
    return given, cost - given - read - written, read, written
