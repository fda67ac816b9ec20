"""When a host may be dialled."""

from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from twisted.application.internet import backoffPolicy
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import Signal, within
from mjolnir.model.errors import Unavailable

T = TypeVar("T")

# For a login, and again for a command to begin. A profile that waits for input never finishes.
TIMEOUT_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 10
_pause_after = backoffPolicy(
    initialDelay=0.1, maxDelay=_LONGEST_PAUSE_SECONDS, factor=2, jitter=lambda: 0
)


class DialLimit:
    """Lets one attempt through until the host has answered, and none for a while after a failure.

    Whoever is kept out gets that failure at once.
    """

    def __init__(self, clock: IReactorTime, host: str, most_at_once: int) -> None:
        self._clock = clock
        self._host = host
        self._most_at_once = most_at_once
        self._changed = Signal()
        self._is_up = False
        self._attempts = self._failures = 0
        self._shut_until = 0.0
        self._problem = ""

    async def attempt(self, dial: Callable[[], Coroutine[Any, Any, T]]) -> T:
        await self._changed.until(lambda: self._is_shut() or self._has_room())
        if self._is_shut():
            raise Unavailable(self._problem)
        self._attempts += 1
        try:
            result = await within(TIMEOUT_SECONDS, self._clock, dial())
        except (Unavailable, TimeoutError) as error:
            raise self.failed(error) from error
        else:
            self._is_up, self._failures = True, 0
            return result
        finally:
            self._attempts -= 1
            self._changed.notify()

    def connection_ended(self) -> None:
        """A connection has ended, so the host may be down."""
        self._is_up = False

    def failed(self, error: Unavailable | TimeoutError) -> Unavailable:
        self._is_up = False
        if not self._is_shut():
            self._failures += 1
            self._shut_until = self._clock.seconds() + _pause_after(self._failures)
        cause = str(error) or f"it began no command in {TIMEOUT_SECONDS} s"
        self._problem = f"cannot reach {self._host} over SSH: {cause}"
        return Unavailable(self._problem)

    def _is_shut(self) -> bool:
        # If more is left than any pause, the clock has been set back.
        return 0 < self._shut_until - self._clock.seconds() < 2 * _LONGEST_PAUSE_SECONDS

    def _has_room(self) -> bool:
        return self._attempts < (self._most_at_once if self._is_up else 1)
