"""The stretch of time that a chart covers, and its buckets."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo
from itertools import count, pairwise, takewhile
from typing import Literal

from attrs import frozen

from mjolnir.model.errors import Invalid
from mjolnir.model.spend import Period

Range = Literal["day", "week", "month", "year", "this-month"]
Granularity = Literal["1m", "10m", "60m", "8h", "24h", "7d", "1mo", "6mo", "1y"]
Window = Literal["30d", "1y"]

MINUTE, HOUR, DAY = 60, 3600, 86400
LONGEST_DAYS = 3660
# In the year 5138. A time in milliseconds is past it.
_LATEST = 10**11

# Each is the width of a bucket, and their number.
_RANGES = {"day": (MINUTE, 1440), "week": (HOUR, 168), "month": (DAY, 30), "year": (DAY, 365)}
_GRANULARITIES = {
    "1m": (MINUTE, 45),
    "10m": (10 * MINUTE, 48),
    "60m": (HOUR, 24),
    "8h": (8 * HOUR, 21),
    "24h": (DAY, 30),
    "7d": (7 * DAY, 20),
    "1mo": (30 * DAY, 18),
    "6mo": (182 * DAY, 10),
    "1y": (365 * DAY, 8),
}
_WINDOWS = {"30d": (DAY, 30), "1y": (7 * DAY, 52)}


@frozen
class Timeline:
    """Buckets of a day or more follow the calendar, so one may be an hour longer or shorter."""

    name: str
    start: int
    end: int
    bucket_seconds: int
    zone: tzinfo
    bucket_starts: tuple[int, ...]

    @property
    def buckets(self) -> list[tuple[int, int]]:
        return list(pairwise((*self.bucket_starts, self.end)))

    @property
    def periods(self) -> list[Period]:
        return [(since * 1000, until * 1000) for since, until in self.buckets]

    def bucket_of(self, at: float) -> int:
        """Its place, for a time on the timeline."""
        return bisect_right(self.bucket_starts, at) - 1

    def following(self) -> Iterator[int]:
        """The starts of the buckets that would come next."""
        starts = _steps(self.bucket_starts[-1], self.bucket_seconds, self.zone)
        next(starts)
        return starts


def of_range(name: Range, now: float, zone: tzinfo) -> Timeline:
    if name != "this-month":
        return _trailing(name, *_RANGES[name], now, zone)
    start = int(_midnight(now, zone).replace(day=1).timestamp())
    return _from(name, start, int(now) + 1, _width(now - start), zone)


def of_granularity(name: Granularity, now: float, zone: tzinfo) -> Timeline:
    return _trailing(name, *_GRANULARITIES[name], now, zone)


def of_window(name: Window, now: float, zone: tzinfo) -> Timeline:
    return _trailing(name, *_WINDOWS[name], now, zone)


def between(start: int | None, end: int | None, zone: tzinfo) -> Timeline:
    if start is None or end is None:
        raise Invalid("`start` and `end` must be given together")
    if not 0 <= start < end <= _LATEST:
        raise Invalid("`start` and `end` must be Unix seconds, with `start` before `end`")
    if end - start > LONGEST_DAYS * DAY:
        raise Invalid(f"`start` and `end` can be at most {LONGEST_DAYS} days apart")
    return _from("custom", start, end, _width(end - start), zone)


def _width(seconds: float) -> int:
    return MINUTE if seconds <= 2 * DAY else HOUR if seconds <= 14 * DAY else DAY


def _trailing(name: str, width: int, number: int, now: float, zone: tzinfo) -> Timeline:
    """The last bucket is the one that is filling: this minute, this hour, or days up to today."""
    today = _midnight(now, zone)
    if width < DAY:
        start = int(now) - int(now - today.timestamp()) % width - (number - 1) * width
    else:
        start = int((today - timedelta(number * width // DAY - 1)).timestamp())
    return _from(name, start, int(now) + 1, width, zone)


def _from(name: str, start: int, end: int, width: int, zone: tzinfo) -> Timeline:
    starts = takewhile(lambda at: at < end, _steps(start, width, zone))
    return Timeline(name, start, end, width, zone, tuple(starts))


def _steps(start: int, width: int, zone: tzinfo) -> Iterator[int]:
    if width < DAY:
        return count(start, width)
    today = _midnight(start, zone)
    # Where the clock skips midnight, a day begins at one, and the next does not.
    first = today if today.timestamp() == start else datetime.fromtimestamp(start, zone)
    return (
        int((first + timedelta(days)).timestamp()) if days else start
        for days in count(0, width // DAY)
    )


def _midnight(at: float, zone: tzinfo) -> datetime:
    local = datetime.fromtimestamp(at, zone)
    return datetime(local.year, local.month, local.day, tzinfo=zone)
