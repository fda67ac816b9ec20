"""Retrying a step while the store or disk cannot be written, or a target cannot be reached.

Undoing needs them as much as going on does, so to give up at once would help nobody.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from sqlite3 import OperationalError
from typing import TypeVar

from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.model.errors import (
    Failed,
    JobDied,
    NoRoom,
    NoWorker,
    Refusal,
    TargetMissing,
    Unavailable,
)
from mjolnir.stopwatch import Stopwatch

T = TypeVar("T")

_RETRY_SECONDS = 2
_KILLS = 3
_MOST_FAULTS = 3


class Faults:
    """Refusals in a row. A job may have been killed, so a failure is given a few more tries."""

    def __init__(self) -> None:
        self._count = 0

    def clear(self) -> None:
        self._count = 0

    def is_final(self, refusal: Refusal) -> bool:
        """The store's never is: what it failed to record may have been a success."""
        if _is_the_stores(refusal):
            return False
        self._count += 1
        return not isinstance(refusal, Failed) or self._count >= _MOST_FAULTS


async def despite_the_store(
    clock: IReactorTime, attempt: Callable[[], Awaitable[T]], report: Callable[[str], None]
) -> T:
    while True:
        try:
            return await attempt()
        except Refusal as error:
            if not _is_the_stores(error):
                raise
            report(f"Waiting to record progress: {error}")
        await deferLater(clock, _RETRY_SECONDS)


async def despite_the_disk(
    clock: IReactorTime,
    attempt: Callable[[], Awaitable[T]],
    report: Callable[[str], None],
    may_wait: Callable[[], bool],
) -> T:
    while True:
        try:
            return await attempt()
        except NoRoom as error:
            if not may_wait():
                raise
            report(f"Waiting for room on the target: {error}")
        await deferLater(clock, _RETRY_SECONDS)


async def despite_kills(attempt: Callable[[], Awaitable[T]]) -> T:
    for _ in range(_KILLS):
        with suppress(JobDied):
            return await attempt()
    return await attempt()


async def despite_the_target(
    clock: IReactorTime,
    attempt: Callable[[], Awaitable[T]],
    report: Callable[[str], None],
    seconds: float,
) -> T:
    outage = None
    while True:
        try:
            return await attempt()
        except (NoWorker, TargetMissing):
            raise
        except Unavailable as error:
            outage = outage or Stopwatch(clock)
            if outage.elapsed >= seconds:
                raise
            report(f"Waiting for the target: {error}")
        await deferLater(clock, _RETRY_SECONDS)


def _is_the_stores(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, OperationalError):
        error = error.__cause__
    return error is not None
