"""A `twisted.web` site that serves a route table behind a guard."""

# mypy: allow-untyped-calls

from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any

from twisted.internet.defer import Deferred, TimeoutError
from twisted.internet.interfaces import IAddress, IReactorTime
from twisted.web import server

from mjolnir.web.channel import Channel
from mjolnir.web.guards import Guard
from mjolnir.web.routes import RouteTable

IDLE_SECONDS = 300
GRACE_SECONDS = 2
_FLUSH_SECONDS = 1


class Site(server.Site):
    """`headers` go on every response. The idle timeout never runs while one is being made.

    A port that has no token gives `is_own_user`, which is asked about the two ends of each
    connection before anything is read from it.
    """

    noisy = False

    def __init__(
        self,
        clock: IReactorTime,
        table: RouteTable,
        guard: Guard,
        headers: Mapping[str, str],
        is_own_user: Callable[[Any, Any], Coroutine[Any, Any, bool]] | None = None,
    ) -> None:
        super().__init__(table.resource(), reactor=clock, parsePOSTFormSubmission=False)
        self.table = table
        self.guard = guard
        self.headers = headers
        self.is_own_user = is_own_user
        self._channels: set[Channel] = set()
        self._emptied: Deferred[None] | None = None

    @property
    def connections(self) -> int:
        return len(self._channels)

    def buildProtocol(self, addr: IAddress | None) -> Any:
        channel: Any = Channel()
        channel.site = self
        channel.callLater = self.reactor.callLater
        channel.timeOut = IDLE_SECONDS
        return channel

    def acceptableProtocols(self) -> list[bytes]:
        return [b"http/1.1"]

    def startFactory(self) -> None:
        """Keep no access log, whose clock would wake an idle daemon every second."""

    def opened(self, channel: Channel) -> None:
        self._channels.add(channel)

    def closed(self, channel: Channel) -> None:
        self._channels.discard(channel)
        if not self._channels and self._emptied is not None:
            emptied, self._emptied = self._emptied, None
            emptied.callback(None)

    async def drain(self) -> None:
        """Close every connection, giving requests in flight a moment to be answered."""
        for channel in list(self._channels):
            channel.wind_down()
        await self._until_empty(GRACE_SECONDS)
        for channel in list(self._channels):
            channel.dismiss()
        await self._until_empty(_FLUSH_SECONDS)
        for channel in list(self._channels):
            channel.transport.abortConnection()
        await self._until_empty(_FLUSH_SECONDS)

    async def _until_empty(self, seconds: float) -> None:
        if self._channels:
            self._emptied = Deferred()
            with suppress(TimeoutError):
                await self._emptied.addTimeout(seconds, self.reactor)
            self._emptied = None
