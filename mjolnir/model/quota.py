"""How much of a subscription has been used."""

from typing import Any

from attrs import frozen


@frozen
class QuotaWindow:
    used_percent: float
    window_minutes: int
    resets_at: int | None = None


@frozen
class Quota:
    """Times are Unix seconds."""

    windows: tuple[QuotaWindow, ...]
    sampled_at: int
    plan_type: str | None = None
    credits: dict[str, Any] | None = None
    reached_type: str | None = None
