"""A budget as a client asks for one."""

from attrs import frozen

from mjolnir.model.errors import Invalid
from mjolnir.model.holds import Budget

_MOST = {"usd": 10**9, "tokens": 10**15}


@frozen
class BudgetRequest:
    """Dollars, tokens or both. Zero lets nothing through."""

    usd: float | None = None
    tokens: int | None = None

    def __attrs_post_init__(self) -> None:
        if self.usd is None and self.tokens is None:
            raise Invalid("a budget needs `usd`, `tokens` or both")
        for name, most in _MOST.items():
            if not 0 <= (getattr(self, name) or 0) <= most:
                raise Invalid(f"a budget's `{name}` must be from 0 to {most}")

    @property
    def budget(self) -> Budget:
        return Budget(self.usd, self.tokens)
