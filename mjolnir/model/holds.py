"""Holds, budgets and recoveries: what keeps a session's prompts waiting. Pure."""

from datetime import UTC, datetime
from typing import Literal

from attrs import frozen

from mjolnir.model.spend import DOLLAR, Sums


@frozen
class Hold:
    """Without `until_ms`, it lasts until a person lifts it."""

    reason: Literal["quota", "budget", "login"]
    message: str
    until_ms: int | None = None

    def __str__(self) -> str:
        if self.until_ms is None:
            awaited = "you sign in" if self.reason == "login" else "its budget is changed"
            return f"held until {awaited}: {self.message}"
        until = datetime.fromtimestamp(self.until_ms // 1000, UTC)
        return f"held until {until:%Y-%m-%d %H:%M:%S} UTC: {self.message}"


@frozen
class QuotaRecovery:
    """Unless another prompt comes first, a new turn continues the work at `resume_at_ms`."""

    notice: str
    reset_at_ms: int
    resume_at_ms: int


@frozen
class Budget:
    """It is spent as soon as either limit is reached."""

    usd: float | None = None
    tokens: int | None = None

    def reached(self, spent: Sums) -> str | None:
        """The limit that this spend has reached, in words."""
        if self.usd is not None and spent.cost >= round(self.usd * DOLLAR):
            return f"${self.usd:,.2f}" if round(self.usd, 2) == self.usd else f"${self.usd:g}"
        if self.tokens is not None and spent.tokens >= self.tokens:
            return f"{self.tokens:,} tokens"
        return None
