"""When a scheduled task is next due, in its person's time zone. Pure."""

import re
from datetime import datetime, time, timedelta

from cronsim import CronSim, CronSimError

from mjolnir.model.errors import Invalid
from mjolnir.zones import zone_named

_NAMED = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_TIME_OF_DAY = re.compile(r"(\d{1,2})(?::(\d\d))?(?::(\d\d))? ?(am|pm)?")


def next_run_ms(expression: str, zone_name: str, after_ms: int) -> int:
    """A time that the clocks skip comes just after the gap, and one that they repeat comes once."""
    after = _local(after_ms, zone_name)
    try:
        runs = CronSim(_NAMED.get(expression.strip(), expression), after)
        # In an hour that is repeated, a later time of day can be an earlier moment.
        return next(at for each in runs if (at := int(each.timestamp()) * 1000) > after_ms)
    except CronSimError as error:
        reason = str(error).lower()
        raise Invalid(
            f"{expression!r} is not a cron line such as '0 2 * * 1-5': {reason}"
        ) from None
    except StopIteration:
        raise Invalid(f"the cron line {expression!r} never comes due") from None


def moment_ms(text: str, zone_name: str, now_ms: int) -> int:
    """From a date and time as in ISO 8601, or a time of day, which is the next to come."""
    now = _local(now_ms, zone_name)
    try:
        if of_day := _time_of_day(text.strip().lower()):
            days = (datetime.combine(now.date() + timedelta(n), of_day, now.tzinfo) for n in (0, 1))
            moment = next(each for each in days if each.timestamp() > now.timestamp())
        else:
            moment = datetime.fromisoformat(text.strip())
        at = int(moment.replace(tzinfo=moment.tzinfo or now.tzinfo).timestamp() * 1000)
    except (ValueError, OverflowError):
        raise Invalid(f"{text!r} is not a time such as 02:30 or 2027-03-14 02:30") from None
    if at < now_ms - 60_000:
        raise Invalid(f"{text!r} has passed")
    return at


def in_words(at_ms: int, zone_name: str) -> str:
    return _local(at_ms, zone_name).strftime("%a %d %b %H:%M")


def _time_of_day(text: str) -> time | None:
    if not ((typed := _TIME_OF_DAY.fullmatch(text)) and (typed[2] or typed[4])):
        return None
    hour, minute, second = (int(each or 0) for each in typed.groups()[:3])
    if typed[4] and not 1 <= hour <= 12:
        raise ValueError
    return time(hour % 12 + 12 * (typed[4] == "pm") if typed[4] else hour, minute, second)


def _local(at_ms: int, zone_name: str) -> datetime:
    try:
        return datetime.fromtimestamp(at_ms / 1000, zone_named(zone_name))
    except ValueError as error:
        raise Invalid(str(error)) from None
