"""Whether a profile has quota for a task, and how much of it would otherwise expire. Pure."""

from typing import NamedTuple

from mjolnir.config import Profile
from mjolnir.model.quota import Quota, QuotaWindow
from mjolnir.quota.rules import STALE_SECONDS, current_windows, low_windows

DEFAULT_RESERVE_PERCENT = 10
# What one task is taken to use of a five-hour window, and of a longer one.
_TASK_PERCENT, _TASK_PERCENT_OF_LONG = 5, 1
_LONG_MINUTES = 24 * 60
# Early in a window, the pace so far says little.
_LEAST_ELAPSED = 0.25


class Offer(NamedTuple):
    """`obstacle` is why a task cannot start there. `urgency` is in spare percent for each hour."""

    obstacle: str | None = None
    urgency: float = 0


def ordinary_offer(profile: Profile, reading: Quota | None, now: float) -> Offer:
    if low_windows(profile, reading, now):
        return Offer(f"the profile {profile.id!r} has no quota left until its reset")
    return Offer()


def spare_offer(profile: Profile, reading: Quota | None, running: int, now: float) -> Offer:
    """The forecast is that use goes on at its pace so far, and that each task takes its share."""
    if reading is None or not reading.windows or now >= reading.sampled_at + STALE_SECONDS:
        return Offer(f"there is no quota reading for the profile {profile.id!r}")
    reserve = (
        DEFAULT_RESERVE_PERCENT if profile.reserve_percent is None else profile.reserve_percent
    )
    urgency = 0.0
    for window in current_windows(reading, now):
        seconds_left = (window.resets_at or 0) - now
        share = _TASK_PERCENT_OF_LONG if window.window_minutes >= _LONG_MINUTES else _TASK_PERCENT
        spare = 100 - reserve - _forecast(window, seconds_left) - share * (running + 1)
        if spare < 0:
            return Offer(
                f"the profile {profile.id!r} has no spare quota: {window.used_percent:.0f}% is "
                f"used, and the forecast would not leave its reserve of {reserve}%"
            )
        urgency = max(urgency, spare / seconds_left * 3600)
    return Offer(None, urgency)


def _forecast(window: QuotaWindow, seconds_left: float) -> float:
    length = window.window_minutes * 60
    if not length:
        return window.used_percent
    elapsed = max(length - seconds_left, length * _LEAST_ELAPSED)
    return window.used_percent * (1 + min(seconds_left, length) / elapsed)
