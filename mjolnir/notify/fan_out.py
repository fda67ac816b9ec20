"""Sending one notice several ways at once, so that none waits on another's server."""

from collections.abc import Awaitable, Callable, Sequence

from twisted.internet.defer import Deferred, DeferredList
from twisted.logger import Logger

from mjolnir.model.errors import Refusal, Unavailable
from mjolnir.shapes.daemon import Delivery

MOST_UNDER_WAY = 200

Send = Callable[[], Awaitable[None]]

_log = Logger()


class FanOut:
    def __init__(self) -> None:
        self._under_way = 0

    async def make(self, sends: Sequence[tuple[str, Send]]) -> list[Delivery]:
        attempts = [Deferred.fromCoroutine(self._attempt(*each)) for each in sends]
        deliveries = []
        for _, outcome in await DeferredList(attempts, consumeErrors=True):
            if not isinstance(outcome, Delivery):
                outcome.raiseException()
            deliveries.append(outcome)
        return deliveries

    async def _attempt(self, channel: str, send: Send) -> Delivery:
        self._under_way += 1
        try:
            if self._under_way > MOST_UNDER_WAY:
                raise Unavailable(f"{MOST_UNDER_WAY} notifications are still under way")
            await send()
        except Refusal as refusal:
            _log.warn("A {channel} failed: {error}", channel=channel, error=str(refusal))
            return Delivery(channel, str(refusal))
        finally:
            self._under_way -= 1
        return Delivery(channel)
