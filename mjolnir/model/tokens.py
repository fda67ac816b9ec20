"""Tokens, by how they are priced."""

from typing import Protocol

from attrs import frozen


@frozen
class Tokens:
    """The kinds do not overlap: `input` leaves out what was read from or written to the cache."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0

    @property
    def counts(self) -> tuple[int, int, int, int, int]:
        return self.input, self.output, self.cache_read, self.cache_write_5m, self.cache_write_1h

    @property
    def cache_write(self) -> int:
        return self.cache_write_5m + self.cache_write_1h

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write


class PriceList(Protocol):
    """Neither method does I/O."""

    def cost(self, model: str, tokens: Tokens) -> int | None:
        """Of one response, in billionths of a dollar. None if the model is unpriced."""

    def context_window(self, model: str) -> int | None: ...
