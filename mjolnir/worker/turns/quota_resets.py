"""When a spent quota comes back, and the turn that is then to carry on. Pure."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone, tzinfo

from mjolnir.harnesses.provider_errors import reset_in
from mjolnir.protocol import Json

_GRACE_SECONDS = 60
# No provider's period is longer, so a later time was misread.
_LONGEST_SECONDS = 32 * 86400
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_SPAN = r"(\d{1,7}(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
_SPANS = rf"in (?:{_SPAN}(?:,? (?:and )?)?)+"
_STAMP = r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?(Z|UTC|[+-]\d\d:\d\d)"
_CLOCK = (
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)(?:st|nd|rd|th)?,? "
    r"(?:(?P<year>\d{4}),? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap])m(?: \((?P<zone>[\w/+-]+)\))?"
)


def quota_recovery(message: str, windows: Sequence[Json], now: float) -> Json | None:
    """For a turn that quota has stopped, if the provider said when that ends."""
    spent = (each["resets_at"] for each in windows if each["used_percent"] >= 100)
    for reset in (max(filter(None, spent), default=None), reset_time(reset_in(message), now)):
        if reset is not None and now < reset <= now + _LONGEST_SECONDS:
            resume = int(reset) + _GRACE_SECONDS
            notice = (
                f"{message}\nA new turn continues the work at "
                f"{datetime.fromtimestamp(resume, timezone.utc):%Y-%m-%d %H:%M} UTC, "
                "unless another prompt or an interrupt comes first."
            )
            return {
                "notice": notice,
                "reset_at_ms": int(reset) * 1000,
                "resume_at_ms": resume * 1000,
            }
    return None


def reset_time(words: str | None, now: float) -> float | None:
    """None unless all of the words are understood. An agent's clock times are this machine's."""
    words = words or ""
    try:
        if re.fullmatch(_SPANS, words, re.IGNORECASE):
            spans = re.findall(_SPAN, words.lower())
            return now + sum(float(count) * _UNIT_SECONDS[unit[0]] for count, unit in spans)
        if stamp := re.fullmatch(_STAMP, words):
            offset = "+00:00" if stamp[3] in ("Z", "UTC") else stamp[3]
            return datetime.fromisoformat(f"{stamp[1]}T{stamp[2]}{offset}").timestamp()
        clock = re.fullmatch(_CLOCK, words, re.IGNORECASE)
        return _next_time(clock, now) if clock else None
    except (ValueError, KeyError, OSError, OverflowError):
        # There is no such day, or this machine does not know the zone.
        return None


def _next_time(clock: re.Match[str], now: float) -> float | None:
    if not 1 <= int(clock["hour"]) <= 12:
        return None
    hour = int(clock["hour"]) % 12 + (12 if clock["half"].lower() == "p" else 0)
    today = datetime.fromtimestamp(now, _zone(clock["zone"]))
    time = today.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
    if clock["month"] is None:
        candidates = [time, time + timedelta(days=1)]
    else:
        month = _MONTHS.index(clock["month"].lower()) + 1
        year = int(clock["year"] or today.year + (month < today.month))
        candidates = [time.replace(year=year, month=month, day=int(clock["day"]))]
    # Seconds are left out, so a time in this very minute is the end of that minute.
    times = (each.timestamp() for each in candidates if each.timestamp() + 60 > now)
    return next((each if each > now else each + 60 for each in times), None)


def _zone(name: str | None) -> tzinfo | None:
    if name is None or name == "UTC":
        return timezone.utc if name else None
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)
