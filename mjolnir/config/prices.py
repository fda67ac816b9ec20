"""Prices that take the place of the built-in ones."""

from decimal import Decimal
from typing import Annotated, NewType

from attrs import frozen

from mjolnir.config.values import Name, Positive, at_least

# Written in dollars, and held in millionths of one.
Microdollars = NewType("Microdollars", int)

_MOST_DOLLARS = 10**9


def microdollars(value: object) -> Microdollars:
    if type(value) not in (int, float):
        raise ValueError("must be a number of dollars")
    dollars = Decimal(str(value))
    if not (dollars.is_finite() and 0 <= dollars <= _MOST_DOLLARS):
        raise ValueError(f"must be from 0 to {_MOST_DOLLARS} dollars, not {value}")
    return Microdollars(round(dollars * 10**6))


def _plausible(price: int) -> int:
    at_least(0, at_most=10_000)(price // 10**6)
    return price


PerMillion = Annotated[Microdollars, _plausible]


@frozen
class Price:
    """For a million tokens. A cache price that is left out is that of input."""

    input: PerMillion
    """The price of input."""
    output: PerMillion
    """The price of output."""
    cache_read: PerMillion | None = None
    """By default, the price of input."""
    cache_write: PerMillion | None = None
    """By default, the price of input."""
    cache_write_1h: PerMillion | None = None
    """By default, the price of `cache_write`."""
    context_window: Positive | None = None
    """The model's window, in tokens."""
    provider: Name | None = None
    """The provider that charts list the model under."""
