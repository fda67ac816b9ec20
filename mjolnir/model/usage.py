"""What turns consumed, and running totals that make a page of it cost the same at any length."""

from attrs import Factory, evolve, frozen

from mjolnir.model.turns import Turn
from mjolnir.protocol import Json

_COUNTERS = (
    "total_tokens",
    "input_tokens",
    "output_tokens",
    "thought_tokens",
    "cached_read_tokens",
    "cached_write_tokens",
)
_REPORTS = {"turn": "full_turn_reports", "last_request": "last_request_reports"}
# The largest integer that every JSON reader holds exactly.
_LARGEST_TOTAL = 2**53 - 1


@frozen
class Total:
    tokens: int = 0
    reported_turns: int = 0


@frozen
class Coverage:
    recorded_turns: int = 0
    full_turn_reports: int = 0
    last_request_reports: int = 0
    unspecified_reports: int = 0
    missing_reports: int = 0


@frozen
class ProviderCost:
    """The provider's own figure for its session so far. It may start again from zero."""

    amount: float
    currency: str
    observed_at_ms: int


@frozen
class UsageSummary:
    latest_seq: int = 0
    totals: dict[str, Total] = Factory(dict)
    coverage: Coverage = Coverage()
    provider_session_cost: ProviderCost | None = None

    def including(self, turn: Turn) -> "UsageSummary":
        """Only a report of the whole turn adds to the totals. An absent counter stays absent."""
        usage = turn.usage
        report = _REPORTS.get(usage["scope"], "unspecified_reports") if usage else "missing_reports"
        counts = {name: getattr(self.coverage, name) + 1 for name in ("recorded_turns", report)}
        totals = self._totals_with(usage) if usage and usage["scope"] == "turn" else self.totals
        coverage = evolve(self.coverage, **counts)
        return evolve(self, latest_seq=turn.completed_ordinal, totals=totals, coverage=coverage)

    def _totals_with(self, usage: Json) -> dict[str, Total]:
        totals = dict(self.totals)
        for name in _COUNTERS:
            if usage.get(name) is not None:
                before = totals.get(name, Total())
                tokens = min(before.tokens + usage[name], _LARGEST_TOTAL)
                totals[name] = Total(tokens, before.reported_turns + 1)
        return totals
