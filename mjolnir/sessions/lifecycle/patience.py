"""Waiting out a store that cannot be written, as on a full disk.

Undoing needs the store as much as going on does, so to give up would help nobody.
"""

from collections.abc import Awaitable, Callable
from sqlite3 import OperationalError
from typing import TypeVar

from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.model.errors import Refusal

T = TypeVar("T")

_RETRY_SECONDS = 2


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


def _is_the_stores(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, OperationalError):
        error = error.__cause__
    return error is not None
