"""Time zones, and the days in them. Both `mj` and the daemon use this."""

import os
import re
import time
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_OFFSET = re.compile(r"[+-]\d\d:?(00|15|30|45)")


def zone_named(name: str) -> tzinfo:
    """By its IANA name, or an offset such as `+05:30`. Raises ValueError."""
    try:
        if name == "UTC" or _OFFSET.fullmatch(name):
            return datetime.strptime(name.replace("UTC", "Z"), "%z").tzinfo or UTC
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone, such as Europe/Oslo or +05:30") from None


def name_of(zone: tzinfo) -> str:
    """As `zone_named` takes it."""
    return str(zone).removeprefix("UTC") or "UTC"


def local_zone_name(environ: Mapping[str, str]) -> str:
    """This machine's zone, or its present offset if the zone has no name."""
    given = environ.get("TZ", "/etc/localtime").removeprefix(":") or "UTC"
    name = (os.path.realpath(given) if os.path.isabs(given) else given).rpartition("zoneinfo/")[2]
    try:
        zone_named(name)
    except ValueError:
        return time.strftime("%z")
    return name


def day_of(at_ms: int, zone: tzinfo) -> date:
    return datetime.fromtimestamp(at_ms // 1000, zone).date()


def midnight(day: date, zone: tzinfo) -> int:
    """In milliseconds. It is one in the morning where the clock skips midnight."""
    return int(datetime(day.year, day.month, day.day, tzinfo=zone).timestamp()) * 1000


def day_span(day: date, zone: tzinfo) -> tuple[int, int]:
    return midnight(day, zone), midnight(day + timedelta(1), zone)
