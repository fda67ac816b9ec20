"""Holding a command to its `--timeout`."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from mjolnir.cli.display.output import Failure
from mjolnir.shapes.limits import LONGEST_WAIT_SECONDS

# The daemon answers at the timeout itself, and says more than can be said here.
_GRACE_SECONDS = 3


class OutOfTime(Failure):
    """The daemon did not answer in time."""


@contextmanager
def time_limit(seconds: int | None) -> Iterator[None]:
    """Holds a whole command to its `--timeout`, whatever it is stuck on."""

    def expire(signum: int, frame: object) -> None:
        raise OutOfTime(f"the daemon did not answer within {seconds} s")

    if seconds is None or not 0 < seconds <= LONGEST_WAIT_SECONDS:
        # The daemon refuses one that is out of range.
        yield
        return
    earlier = signal.signal(signal.SIGALRM, expire)
    signal.alarm(seconds + _GRACE_SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, earlier)
