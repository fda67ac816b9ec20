"""Pauses whose end is noted as a time of day. Pure."""


def time_left(ends_at: float, now: float, longest: float) -> float:
    """More than the longest pause is left only if the clock has been set back, and that ends it."""
    return ends_at - now if 0 < ends_at - now <= longest else 0
