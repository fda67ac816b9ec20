"""Cost, budgets and quota."""

from typing import Literal

from attrs import frozen

from mjolnir.model.holds import Budget, Hold

By = Literal["day", "week", "month", "project", "model", "session"]


@frozen
class BackfillProgress:
    """In transcripts. `total` is zero until they have been listed."""

    is_running: bool
    read: int = 0
    total: int = 0
    problem: str | None = None


@frozen
class CostQuery:
    by: By = "day"
    since: str | None = None
    until: str | None = None
    timezone: str | None = None
    project: str | None = None
    model: str | None = None
    session: str | None = None
    workspace_id: str | None = None
    wait_ms: int = 0


@frozen
class CostRow:
    key: str
    cost_usd: float | None
    cost_nanodollars: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    total_tokens: int
    unpriced_tokens: int
    models: tuple[str, ...]
    unpriced_models: tuple[str, ...]


@frozen
class CostReport:
    by: By
    timezone: str
    rows: tuple[CostRow, ...]
    total: CostRow
    backfill: BackfillProgress


@frozen(kw_only=True)
class BudgetView:
    """Of a session and its sub-agents, or of a workspace on the day that ends at `resets_at_ms`."""

    session_id: str | None = None
    workspace_id: str | None = None
    name: str
    budget: Budget | None = None
    spent_usd: float
    spent_tokens: int
    unpriced_tokens: int
    is_spent: bool
    resets_at_ms: int | None = None


@frozen
class BudgetList:
    budgets: tuple[BudgetView, ...]


@frozen(kw_only=True)
class WindowView:
    """`window_minutes` is 0 if the provider did not say. A window that is stale holds nothing."""

    used_percent: float
    window_minutes: int
    resets_at_ms: int | None = None
    stale: bool


@frozen
class ReserveView:
    id: str
    reserve_percent: int | None = None
    fallback_profile: str | None = None
    hold: Hold | None = None


@frozen
class AccountView:
    """`account` is a kind of agent and its home, or a profile that has a key of its own."""

    account: str
    profiles: tuple[ReserveView, ...]
    windows: tuple[WindowView, ...]
    sampled_at_ms: int | None = None
    plan_type: str | None = None


@frozen
class QuotaReport:
    accounts: tuple[AccountView, ...]
