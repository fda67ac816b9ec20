"""Keeping the reactor's timers on time when the clock is set back.

They follow the time of day, so a clock that went back an hour would delay every retry, timeout and
heartbeat by an hour.
"""

import time
from collections.abc import Callable
from typing import Any

# Less than this is a pause between reading the two clocks.
_SHORTEST_STEP_SECONDS = 1


def keep_timers_steady(reactor: Any, monotonic: Callable[[], float] = time.monotonic) -> None:
    """From now on, the reactor moves its timers back with the clock as soon as it reads that."""
    time_of_day: Callable[[], float] = reactor.seconds
    lead = time_of_day() - monotonic()

    def seconds() -> float:
        nonlocal lead
        before, now, after = monotonic(), time_of_day(), monotonic()
        if after - before < _SHORTEST_STEP_SECONDS:
            step, lead = now - before - lead, now - before
            if step < -_SHORTEST_STEP_SECONDS:
                for call in reactor.getDelayedCalls():
                    call.delay(step)
                # It may be working out how long to sleep.
                reactor.wakeUp()
        return now

    reactor.seconds = seconds
