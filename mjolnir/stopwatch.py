"""Measuring how long something has taken, without the time for which the machine was asleep.

Twisted's timers follow the wall clock, so all of them fall due as a laptop wakes. That suits an
appointment, such as a schedule. A timeout would blame a worker that had no chance to answer.
"""

import time

from twisted.internet.interfaces import IReactorTime

# Less than this is the two clocks' drift, or a pause between reading them.
_SHORTEST_SLEEP_SECONDS = 5


class Stopwatch:
    def __init__(self, clock: IReactorTime) -> None:
        self._clock = clock
        self._began = clock.seconds()
        self._lead = _wall_clock_lead()

    @property
    def slept(self) -> float:
        """Setting the clock forward counts too."""
        seconds = _wall_clock_lead() - self._lead
        return seconds if seconds >= _SHORTEST_SLEEP_SECONDS else 0

    @property
    def elapsed(self) -> float:
        return self._clock.seconds() - self._began - self.slept


def _wall_clock_lead() -> float:
    """It grows during sleep, when the monotonic clock stands still on both Linux and macOS."""
    return time.time() - time.monotonic()
