"""When a subscription will run out, at its recent rate."""

from collections.abc import Sequence

from mjolnir.model.quota import Quota

_SAMPLES = 5


def with_sample(samples: Sequence[Quota], quota: Quota) -> list[Quota]:
    """The last few readings at which usage changed."""
    if samples and _usage(samples[-1]) == _usage(quota):
        return list(samples)
    return [*samples, quota][-_SAMPLES:]


def exhausted_at(samples: Sequence[Quota]) -> int | None:
    """None if the fullest window is not filling, or will be reset first."""
    if not samples or not samples[-1].windows:
        return None
    latest = samples[-1]
    window = max(latest.windows, key=lambda each: each.used_percent)
    since, used_then = latest.sampled_at, window.used_percent
    for sample in reversed(samples):
        used = _usage(sample).get(window.window_minutes)
        if used is None or used > used_then:
            break
        since, used_then = sample.sampled_at, used
    if used_then == window.used_percent or since >= latest.sampled_at:
        return None
    rate = (window.used_percent - used_then) / (latest.sampled_at - since)
    full_at = latest.sampled_at + max(0, 100 - window.used_percent) / rate
    return round(full_at) if full_at <= (window.resets_at or 2**53) else None


def _usage(quota: Quota) -> dict[int, float]:
    return {window.window_minutes: window.used_percent for window in quota.windows}
