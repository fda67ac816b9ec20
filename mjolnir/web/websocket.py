"""WebSockets, served from the same route table and behind the same gate as the rest."""

# mypy: allow-untyped-calls

from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from attrs import frozen
from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import Logger
from twisted.python.failure import Failure

from mjolnir.model.errors import Invalid
from mjolnir.web.outflow import Outflow

if TYPE_CHECKING:
    from twisted.web.websocket import WebSocketTransport

BACKLOG_BYTES = 2**20
# Even a quick client falls behind a burst, such as the messages that greet it.
BURST_BYTES, BURST_SECONDS = 2**25, 2
NORMAL, GOING_AWAY, TOO_BIG, INTERNAL_ERROR = 1000, 1001, 1009, 1011

_log = Logger()


class Peer(Outflow):
    """One client. It is dropped if it stays `BACKLOG_BYTES` behind what its socket holds.

    Set `received` to hear its text messages, and `ponged` to hear it answer a `ping`.
    """

    _socket: "WebSocketTransport"

    def __init__(self, request: Any, longest_message: int) -> None:
        super().__init__(request)
        self.received: Callable[[str], object] = lambda text: None
        self.ponged: Callable[[], object] = lambda: None
        self._channel = request.channel
        self.longest_message = longest_message
        self._backlog = 0
        self._behind_since = 0.0
        self._is_lost = False

    def send(self, text: str) -> None:
        """Never waits, and does nothing once the client has gone."""
        if self._has_room(len(text)):
            self._socket.sendTextMessage(text)

    def ping(self) -> None:
        if self._is_open:
            self._socket.ping()

    def close(self, code: int = GOING_AWAY, reason: str = "") -> None:
        if self._is_open:
            self._socket.loseConnection(code, reason)  # type: ignore[call-arg]
            self._channel.timeoutConnection()

    def may_receive(self, arriving: int, unfinished: int) -> bool:
        """What arrives counts as backlog too, since each ping is owed a pong."""
        if unfinished > self.longest_message:
            self.close(TOO_BIG)
        return self._has_room(arriving)

    def resumeProducing(self) -> None:
        self._backlog = 0
        super().resumeProducing()

    @property
    def _is_open(self) -> bool:
        return not (self._is_lost or self._channel.transport.disconnecting)

    def _has_room(self, size: int) -> bool:
        if self._is_open and self.full:
            if not self._backlog:
                self._behind_since = self.clock.seconds()
            is_burst = self.clock.seconds() - self._behind_since < BURST_SECONDS
            if self._backlog > (BURST_BYTES if is_burst else BACKLOG_BYTES):
                self._is_lost = True
                self.abort()
            self._backlog += size
        return self._is_open

    # What `twisted.web.websocket` asks of a factory and its protocol.

    def buildProtocol(self, request: object) -> "Peer":
        return self

    def negotiationStarted(self, transport: "WebSocketTransport") -> None:
        self._socket = transport

    def negotiationFinished(self) -> None:
        pass

    def textMessageReceived(self, message: str) -> None:
        if len(message) > self.longest_message:
            self.close(TOO_BIG)
        elif self._is_open:
            self.received(message)

    def bytesMessageReceived(self, data: bytes | bytearray) -> None:
        pass

    def pongReceived(self, payload: bytes) -> None:
        self.ponged()

    def connectionLost(self, reason: Failure) -> None:
        self._is_lost = True


@frozen
class WebSocket:
    """A reply that lasts until `serve` ends. `serve` is cancelled when the client goes."""

    serve: Callable[[Peer], Coroutine[Any, Any, None]]
    longest_message: int = 2**16

    async def deliver(self, request: Any) -> None:
        from twisted.web.websocket import WebSocketResource

        if request.channel is None:
            return
        with Peer(request, self.longest_message) as peer, suppress(CancelledError):
            is_upgrade = request.getHeader(b"Upgrade") and request.getHeader(b"Host")
            if not is_upgrade or isinstance(WebSocketResource(peer).render_GET(request), bytes):
                raise Invalid("this route takes a WebSocket handshake, of version 13")
            request.startedWriting = 1
            try:
                await self.serve(peer)
                peer.close(NORMAL)
            except CancelledError:
                raise
            except Exception:
                _log.failure("A WebSocket failed unexpectedly")
                peer.close(INTERNAL_ERROR)
            # No HTTP response may follow, so this lasts until the connection is gone.
            await Deferred()
