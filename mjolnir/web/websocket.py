"""WebSockets, served from the same route table and behind the same guard as other routes."""

# mypy: allow-untyped-calls

import struct
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any, cast

import h11
from attrs import frozen
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.interfaces import IPushProducer
from twisted.logger import Logger
from wsproto import ConnectionType, WSConnection, events
from wsproto.utilities import ProtocolError

from mjolnir.model.errors import Invalid
from mjolnir.web.response_producer import ResponseProducer

BACKLOG_BYTES = 2**20
# Even a quick client falls behind a burst, such as the messages that greet it.
BURST_BYTES, BURST_SECONDS = 2**25, 2
NORMAL, GOING_AWAY, TOO_BIG, INTERNAL_ERROR = 1000, 1001, 1009, 1011
# A browser that offers any subprotocol must have one chosen.
SUBPROTOCOL = "mjolnir"

_WHOLE_TEXT = 0x81

_log = Logger()


def framed(texts: Iterable[str]) -> bytes:
    """Messages as a server sends them, which is the same for every client."""
    return b"".join(_header(len(data)) + data for data in map(str.encode, texts))


def _header(size: int) -> bytes:
    """RFC 6455, section 5.2. With wsproto, this was most of a busy hub's work."""
    if size < 126:
        return struct.pack("!BB", _WHOLE_TEXT, size)
    if size < 2**16:
        return struct.pack("!BBH", _WHOLE_TEXT, 126, size)
    return struct.pack("!BBQ", _WHOLE_TEXT, 127, size)


class WebSocketPeer(ResponseProducer):
    """One client. It is dropped if it stays `BACKLOG_BYTES` behind what its socket holds.

    Set `received` to hear its text messages, `received_bytes` for each piece of a binary one, and
    `ponged` to hear it answer a `ping`.
    """

    def __init__(self, request: Any, longest_message: int) -> None:
        super().__init__(request)
        self.received: Callable[[str], object] = lambda text: None
        self.received_bytes: Callable[[bytes], object] = lambda data: None
        self.ponged: Callable[[], object] = lambda: None
        self._channel = request.channel
        self._wire = WSConnection(ConnectionType.SERVER)
        self.longest_message = longest_message
        self._parts: list[str] = []
        self._message_length = 0
        self._backlog = 0
        self._behind_since = 0.0
        self._is_lost = False

    def accept(self) -> None:
        """Answer the handshake, and take over the connection."""
        request = self._request
        names = request.requestHeaders.getAllRawHeaders()
        headers = [(name, value) for name, values in names for value in values]
        try:
            self._wire.initiate_upgrade_connection(headers, b"/")
        except (ProtocolError, ValueError, h11.ProtocolError):
            raise Invalid("this route takes a WebSocket handshake, of version 13") from None
        handshake = next(self._wire.events())
        assert isinstance(handshake, events.Request)
        chosen = SUBPROTOCOL if SUBPROTOCOL in handshake.subprotocols else None
        request.startedWriting = 1
        self._channel.websocket = self
        self._write(events.AcceptConnection(chosen))

    def send(self, text: str) -> None:
        """Never waits, and does nothing once the client has gone."""
        if self._has_room(len(text)):
            self._write(events.TextMessage(text))

    def send_framed(self, data: bytes) -> None:
        """Like `send`, for what `framed` has made ready for many clients."""
        if self._has_room(len(data)):
            self._channel.transport.write(data)

    async def send_bytes(self, data: bytes) -> None:
        """Returns once there is room for more."""
        if self._is_open:
            self._write(events.BytesMessage(data))
            await self.room()

    @property
    def incoming(self) -> IPushProducer:
        """Pause this to hear no more for a while."""
        return cast(IPushProducer, self._channel.transport)

    def ping(self) -> None:
        if self._is_open:
            self._write(events.Ping())

    def close(self, code: int = GOING_AWAY, reason: str = "") -> None:
        if self._is_open:
            self._write(events.CloseConnection(code, reason))
            self._channel.timeoutConnection()

    def dataReceived(self, data: bytes) -> None:
        # What arrives counts as backlog too, since each ping is owed a pong.
        if self._has_room(len(data)):
            self._wire.receive_data(data)
            for event in self._wire.events():
                if self._is_open:
                    self._handle(event)

    def connectionLost(self) -> None:
        self._is_lost = True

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

    def _handle(self, event: events.Event) -> None:
        match event:
            case events.Message():
                self._add_to_message(event)
            case events.Ping():
                self._write(event.response())
            case events.Pong():
                self.ponged()
            case events.CloseConnection():
                self.close(event.code)

    def _add_to_message(self, part: "events.Message[Any]") -> None:
        self._message_length += len(part.data)
        is_text = isinstance(part, events.TextMessage)
        if is_text and part.data:
            self._parts.append(part.data)
        if self._message_length > self.longest_message:
            self.close(TOO_BIG)
            return
        if not is_text:
            self.received_bytes(bytes(part.data))
        if part.message_finished:
            text, self._parts, self._message_length = "".join(self._parts), [], 0
            if is_text:
                self.received(text)

    def _write(self, event: events.Event) -> None:
        self._channel.transport.write(self._wire.send(event))


@frozen
class WebSocket:
    """A reply that lasts until `serve` ends. `serve` is cancelled when the client goes."""

    serve: Callable[[WebSocketPeer], Coroutine[Any, Any, None]]
    longest_message: int = 2**16

    async def deliver(self, request: Any) -> None:
        if request.channel is None:
            return
        with WebSocketPeer(request, self.longest_message) as peer, suppress(CancelledError):
            peer.accept()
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
