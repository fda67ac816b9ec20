"""The pure rules of quota."""

from datetime import UTC, datetime

import pytest

from mjolnir.config import Profile
from mjolnir.harnesses.rate_limits import quota_windows
from mjolnir.model.quota import Quota, QuotaWindow
from mjolnir.quota.rules import STALE_SECONDS, account_of, merged, quota_hold
from mjolnir.worker.turns.quota_resets import quota_recovery

NOW = int(datetime(2026, 3, 28, 15, 0, 30, tzinfo=UTC).timestamp())
HOUR, WEEK = 3600, 7 * 86400


def reading(*windows, age=0):
    """Each window is a percentage, its minutes, and the seconds until its reset."""
    return Quota(tuple(QuotaWindow(u, m, s and NOW + s) for u, m, s in windows), NOW - age)


@pytest.mark.parametrize(
    ("reserve", "heard", "held_for"),
    [
        (10, reading((95, 300, 60)), 60),
        (10, reading((90, 300, 60)), None),
        (10, reading((95, 300, 60), (91, 10080, WEEK)), WEEK),
        (10, reading((95, 300, 60), (50, 10080, WEEK)), 60),
        (10, reading((95, 300, -1)), None),
        (10, reading((95, 300, None)), None),
        (10, reading((95, 300, NOW * 1000)), None),
        (10, reading((95, 10080, WEEK), age=STALE_SECONDS), None),
        (10, None, None),
        (None, reading((100, 300, 60)), None),
    ],
)
def test_a_reserve_holds_until_the_last_low_window_resets(reserve, heard, held_for):
    hold = quota_hold(Profile("main", "claude", reserve_percent=reserve), heard, NOW)
    assert (hold and hold.until_ms // 1000 - NOW) == held_for


@pytest.mark.parametrize(
    ("heard", "believed"),
    [
        (reading((96, 300, HOUR)), [96]),
        (reading((40, 300, HOUR)), [95]),
        (reading((99, 300, HOUR), age=11), [95]),
        (reading((99, 300, -HOUR)), [95]),
        (reading((1, 300, 6 * HOUR)), [1]),
        (reading((20, 10080, WEEK)), [95, 20]),
    ],
)
def test_an_idle_terminal_cannot_take_a_reading_back(heard, believed):
    known = reading((95, 300, HOUR), age=10)
    assert [each.used_percent for each in merged(known, heard).windows] == believed


def test_profiles_share_an_account_unless_one_has_a_key():
    first, second = (Profile(name, "claude", "/home") for name in "ab")
    keyed = Profile("c", "claude", "/home", environment={"ANTHROPIC_API_KEY": "x"})
    assert account_of(first) == account_of(second) != account_of(keyed)


@pytest.mark.parametrize(
    ("report", "windows"),
    [
        ({"rateLimitType": "five_hour", "utilization": 0.95, "resetsAt": 9}, [(95, 300, 9)]),
        ({"rateLimitType": "seven_day", "status": "rejected"}, [(100, 10080, None)]),
        ({"rateLimitType": "seven_day_opus", "utilization": 0.95}, []),
        ({"rateLimitType": "five_hour", "status": "allowed"}, []),
        ({"rateLimitType": ["five_hour"], "utilization": float("nan")}, []),
        ("nonsense", []),
    ],
)
def test_what_claude_reports(report, windows):
    found = quota_windows({"_meta": {"_claude/rateLimit": report}})
    assert [tuple(each.values()) for each in found] == windows


@pytest.mark.parametrize(
    ("message", "reset"),
    [
        ("You've hit your limit · resets 4pm (UTC)", "03-28 16:00:00"),
        ("You've hit your limit · resets 2:30pm (UTC)", "03-29 14:30:00"),
        ("You've hit your limit · resets 3pm (UTC)", "03-28 15:01:00"),
        # The clocks go forward that night.
        ("You've hit your limit · resets 9am (Europe/Berlin)", "03-29 07:00:00"),
        ("Weekly limit reached · resets Apr 2, 10am (UTC)", "04-02 10:00:00"),
        ("You've hit your usage limit. Try again in 1 day 2 hours 5 minutes.", "03-29 17:05:30"),
        ("Your quota resets at 2026-03-28T20:00:00+02:00.", "03-28 18:00:00"),
        ("You've hit your limit · resets 4pm (Nowhere/Else)", None),
        ("You've hit your limit · resets Feb 30, 4pm", None),
        ("You've hit your usage limit. Try again in 400 days.", None),
        ("You've hit your usage limit. Try again later.", None),
    ],
)
def test_work_continues_a_minute_after_a_reset_that_is_understood(message, reset):
    recovery = quota_recovery(message, [], NOW)
    if reset is None:
        assert recovery is None
    else:
        reset_ms = datetime.fromisoformat(f"2026-{reset}Z").timestamp() * 1000
        assert (recovery["reset_at_ms"], recovery["resume_at_ms"]) == (reset_ms, reset_ms + 60_000)
