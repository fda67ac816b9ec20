"""The rules of quota: whose it is, which reading to believe, and when it holds prompts. Pure."""

from collections.abc import Iterable

from attrs import evolve

from mjolnir.config import Profile
from mjolnir.harnesses import HARNESSES
from mjolnir.harnesses.rate_limits import OTHER_WINDOW
from mjolnir.model import offers
from mjolnir.model.holds import Hold
from mjolnir.model.quota import Quota, QuotaWindow
from mjolnir.shapes.fleet import Pressure

# Longer than a five-hour window, so that a hold on one always lasts until its reset.
STALE_SECONDS = 6 * 3600
# A reset that is given as a delay moves a little from one report to the next.
_SAME_RESET_SECONDS = 120
_LATEST_RESET_SECONDS = 366 * 86400


def account_at(kind: str, home: str) -> str:
    return f"{kind}:{home}"


def account_of(profile: Profile) -> str:
    """Profiles that share a home share its login, unless they bring a key of their own."""
    has_key = any(name in profile.environment for name in HARNESSES[profile.kind].key_variables)
    if has_key or profile.home is None:
        return f"profile:{profile.id}"
    return account_at(profile.kind, profile.home)


def current_windows(reading: Quota | None, now: float) -> list[QuotaWindow]:
    """Those that can still be believed."""
    if reading is None or now >= reading.sampled_at + STALE_SECONDS:
        return []
    return [each for each in reading.windows if 0 < _reset(each) - now < _LATEST_RESET_SECONDS]


def merged(known: Quota | None, heard: Quota) -> Quota:
    """An idle terminal repeats what it last heard, but within a window usage only ever grows."""
    if known is None:
        return heard
    if heard.sampled_at < known.sampled_at:
        return known
    windows = {each.window_minutes: each for each in current_windows(known, heard.sampled_at)}
    pairs = [(windows.get(each.window_minutes), each) for each in heard.windows]
    if any(before and _is_behind(after, before) for before, after in pairs):
        return known
    windows.pop(OTHER_WINDOW, None)
    for before, after in pairs:
        is_same = before and abs(_reset(after) - _reset(before)) <= _SAME_RESET_SECONDS
        resets_at = before.resets_at if before and is_same else after.resets_at
        windows[after.window_minutes] = evolve(after, resets_at=resets_at)
    return evolve(
        heard,
        windows=tuple(windows[minutes] for minutes in sorted(windows)),
        plan_type=heard.plan_type or known.plan_type,
    )


def pressure(account: str, reading: Quota | None, now: float) -> Pressure | None:
    fullest = max(current_windows(reading, now), key=lambda each: each.used_percent, default=None)
    if fullest is None:
        return None
    return Pressure(account, fullest.used_percent, fullest.window_minutes, _reset(fullest) * 1000)


def for_ranking(reading: Quota | None, now: float) -> list[offers.RemainingQuota]:
    return [
        offers.RemainingQuota(
            max(1 - each.used_percent / 100, 0), _reset(each) - now, each.window_minutes * 60
        )
        for each in current_windows(reading, now)
        if each.window_minutes or each.used_percent >= 100
    ]


def guards_quota(profile: Profile) -> bool:
    return profile.reserve_percent is not None or profile.fallback_profile is not None


def low_windows(profile: Profile, reading: Quota | None, now: float) -> list[QuotaWindow]:
    """Those that are spent, or have less left than the profile's reserve."""
    most = 100 - (profile.reserve_percent or 0)
    windows = current_windows(reading, now)
    return [each for each in windows if each.used_percent > most or each.used_percent >= 100]


def quota_hold(profile: Profile, reading: Quota | None, now: float) -> Hold | None:
    last = max(low_windows(profile, reading, now), key=_reset, default=None)
    if last is None or not guards_quota(profile):
        return None
    quota = " ".join(filter(None, ["the", _length(last.window_minutes), "quota"]))
    message = f"{quota} of the profile {profile.id!r} is spent"
    if profile.reserve_percent and last.used_percent < 100:
        message = (
            f"less than the reserve of {profile.reserve_percent}% is left "
            f"of {quota} of the profile {profile.id!r}"
        )
    return Hold("quota", message, _reset(last) * 1000)


def next_expiry(readings: Iterable[Quota], now: float) -> float | None:
    """When a window next resets or goes stale."""
    times = (
        min(_reset(window), reading.sampled_at + STALE_SECONDS)
        for reading in readings
        for window in current_windows(reading, now)
    )
    return min(times, default=None)


def _reset(window: QuotaWindow) -> int:
    return window.resets_at or 0


def _is_behind(heard: QuotaWindow, known: QuotaWindow) -> bool:
    later_by = _reset(heard) - _reset(known)
    if abs(later_by) > _SAME_RESET_SECONDS:
        return later_by < 0 and heard.window_minutes != OTHER_WINDOW
    return heard.used_percent < known.used_percent


def _length(minutes: int) -> str:
    units = ((1440, "day"), (60, "hour"), (1, "minute"))
    whole = (f"{minutes // size}-{name}" for size, name in units if minutes % size == 0)
    return next(whole) if minutes else ""
