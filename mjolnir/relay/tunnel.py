"""The daemon's end of a tunnel to one worker. It is open only while it is being used."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import cast

from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IDelayedCall, IProtocol, IPushProducer, IReactorTime
from twisted.internet.protocol import Protocol, connectionDone
from twisted.python.failure import Failure

from mjolnir.concurrency import Signal, within
from mjolnir.model.errors import Conflict, Unavailable
from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError, encode
from mjolnir.protocol.tunnel import MOST_CHANNELS, Channel, Tunnel
from mjolnir.relay.errors import refusal_from
from mjolnir.relay.stream_reader import StreamEnded, StreamReader, parse_frame

# Longer than the viewer's pause between two looks at the ports.
IDLE_SECONDS = 20

_ANSWER_SECONDS = 30
_NO_ANSWER = "the session's worker did not answer"
_TOO_OLD = (
    "an earlier release started this session's worker, which has no ports or terminal; restart it"
)


class WorkerTunnel:
    """`identity` is the session's id and epoch. `on_idle` hears that nothing has used it lately."""

    def __init__(
        self,
        clock: IReactorTime,
        connect: Callable[[IProtocol], Awaitable[None]],
        identity: Json,
        on_idle: Callable[[], object],
    ) -> None:
        self._clock = clock
        self._connect = connect
        self._identity = identity
        self._on_idle = on_idle
        self._connecting = DeferredLock()
        self._protocol: _TunnelProtocol | None = None
        self._idle: IDelayedCall | None = None
        self._users = 0
        self._is_closed = False

    @asynccontextmanager
    async def channel(self, request: Json) -> AsyncIterator[Channel]:
        """One that the worker has accepted, or has closed with a result."""
        if self._users >= MOST_CHANNELS:
            raise Unavailable(f"this session has {MOST_CHANNELS} connections open already")
        self._cancel_idle()
        self._users += 1
        try:
            channel = await within(_ANSWER_SECONDS, self._clock, self._open(request))
            try:
                yield channel
            finally:
                channel.close()
        except TimeoutError:
            raise Unavailable(_NO_ANSWER) from None
        finally:
            self._users -= 1
            if not (self._users or self._is_closed):
                self._idle = self._clock.callLater(IDLE_SECONDS, self._on_idle)

    def close(self) -> None:
        self._is_closed = True
        self._cancel_idle()
        if self._protocol is not None:
            self._protocol.close()

    def _cancel_idle(self) -> None:
        if self._idle is not None and self._idle.active():
            self._idle.cancel()

    async def _open(self, request: Json) -> Channel:
        channel = (await self._connected()).open(request)
        try:
            await channel.answered()
            if not channel.is_accepted:
                result_of(channel)
        except BaseException:
            channel.close()
            raise
        return channel

    async def _connected(self) -> Tunnel:
        async with self._connecting:
            if not self._is_closed and (self._protocol is None or self._protocol.is_closed):
                protocol = self._protocol = _TunnelProtocol()
                try:
                    await self._connect(protocol)
                    await protocol.greet(self._identity)
                except BaseException:
                    protocol.close()
                    raise
        if self._protocol is None or self._protocol.is_closed:
            raise Unavailable(_NO_ANSWER)
        return self._protocol.tunnel


def result_of(channel: Channel) -> Json:
    """Of a channel that has closed. Raises its error instead, if it has one."""
    match channel.ending:
        case {"result": dict(result)}:
            return result
        case {"error": {"code": str(), "message": str()} as error}:
            raise refusal_from(error)
    raise Unavailable("the connection to the session's worker was lost")


class _TunnelProtocol(Protocol):
    def __init__(self) -> None:
        self.tunnel = Tunnel(self._write, Signal)
        self.is_closed = False
        self._greeting: StreamReader | None = None

    def connectionMade(self) -> None:
        self._greeting = StreamReader(cast(IPushProducer, self.transport))
        if self.is_closed:
            self.close()

    def dataReceived(self, data: bytes) -> None:
        if self._greeting is not None:
            self._greeting.feed(data)
            return
        try:
            self.tunnel.feed(data)
        except WireError:
            self.close()

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self.is_closed = True
        if self._greeting is not None:
            self._greeting.close("the worker's connection closed")
        self.tunnel.connection_lost()

    async def greet(self, identity: Json) -> None:
        """The worker says nothing after its response until a channel is opened."""
        assert self._greeting is not None
        self._write(encode({"id": 0, "method": "tunnel", "params": identity}))
        with suppress(StreamEnded):
            match parse_frame(await self._greeting.line()):
                case {"result": dict()}:
                    self._greeting = None
                    return
                case {"error": {"code": "invalid"}}:
                    raise Conflict(_TOO_OLD)
        raise Unavailable(_NO_ANSWER)

    def close(self) -> None:
        if self.transport is not None:
            self.transport.loseConnection()
        self.connectionLost()

    def _write(self, data: bytes) -> None:
        if self.transport is not None and not self.is_closed:
            self.transport.write(data)
