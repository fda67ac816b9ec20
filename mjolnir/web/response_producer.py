"""Writing a long response no faster than its client reads."""

# mypy: allow-untyped-calls

from typing import Self, cast

from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IDelayedCall, IPushProducer, IReactorTime, ITCPTransport
from twisted.web.server import Request
from zope.interface import implementer

STALL_SECONDS = 300


@implementer(IPushProducer)
class ResponseProducer:
    """A request's producer for the length of a `with` block. It drops a client that stalls."""

    def __init__(self, request: Request) -> None:
        assert request.site is not None
        self.clock: IReactorTime = request.site.reactor
        self._request = request
        self._stall: IDelayedCall | None = None
        self._writers: list[Deferred[None]] = []

    def __enter__(self) -> Self:
        self._request.registerProducer(self, True)
        return self

    def __exit__(self, *exception: object) -> None:
        self.stopProducing()
        if self._request.channel is not None:
            self._request.unregisterProducer()

    @property
    def full(self) -> bool:
        return self._stall is not None

    async def write(self, data: bytes) -> None:
        """Returns once there is room for more."""
        self._request.write(data)
        await self.room()

    async def room(self) -> None:
        if self.full:
            room: Deferred[None] = Deferred(self._writers.remove)
            self._writers.append(room)
            await room

    def abort(self) -> None:
        """Cut the connection, which tells the client that the response is incomplete."""
        cast(ITCPTransport, self._request.transport).abortConnection()

    def pauseProducing(self) -> None:
        if self._stall is None:
            self._stall = self.clock.callLater(STALL_SECONDS, self.abort)

    def resumeProducing(self) -> None:
        self.stopProducing()
        while self._writers and not self.full:
            self._writers.pop(0).callback(None)

    def stopProducing(self) -> None:
        if self._stall is not None and self._stall.active():
            self._stall.cancel()
        self._stall = None
