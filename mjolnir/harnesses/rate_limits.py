"""What an agent reports of its subscription's quota, beside its usage."""

from __future__ import annotations

from typing import Any

from mjolnir.harnesses.loose_json import count_at, text_at, value_at

_WINDOW_MINUTES = {"five_hour": 300, "seven_day": 10080}
# A window of unknown length, or one that covers only some models.
OTHER_WINDOW = 0


def quota_windows(usage_update: object) -> list[dict[str, Any]]:
    """Claude names the window that is nearest its limit, and may list the others."""
    report = value_at(usage_update, "_meta", "_claude/rateLimit")
    named = _WINDOW_MINUTES.get(text_at(report, "rateLimitType") or "", OTHER_WINDOW)
    listed = [
        (minutes, value_at(report, "unifiedWindows", name))
        for name, minutes in _WINDOW_MINUTES.items()
    ]
    windows = {}
    for minutes, window in (*listed, (named, report)):
        used = _used_percent(window)
        if used is not None and (minutes != OTHER_WINDOW or used >= 100):
            windows[minutes] = {
                "used_percent": used,
                "window_minutes": minutes,
                "resets_at": count_at(window, "resetsAt"),
            }
    return list(windows.values())


def _used_percent(window: object) -> float | None:
    if text_at(window, "status") == "rejected":
        return 100.0
    fraction = value_at(window, "utilization")
    if isinstance(fraction, bool) or not isinstance(fraction, (int, float)) or not fraction >= 0:
        return None
    return round(100.0 * min(fraction, 1), 2)
