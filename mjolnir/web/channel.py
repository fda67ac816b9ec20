"""One HTTP connection, which can refuse a request while it is still arriving.

twisted.web reads a whole body before any resource sees it, and answers what it cannot parse with
a bare status line. Changing either means overriding some of `HTTPChannel`'s private names; all of
that is kept to this file.
"""

# mypy: allow-untyped-calls

from collections.abc import Callable, Coroutine, Mapping
from http import HTTPStatus
from io import BytesIO
from typing import Any, Protocol
from urllib.parse import unquote_to_bytes

from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IDelayedCall
from twisted.python.failure import Failure
from twisted.web import http, server
from twisted.web.http_headers import Headers

from mjolnir.model.errors import Invalid, Refusal, Unavailable
from mjolnir.web.errors import Rejection, as_refusal, body_of, headers_of, status_of
from mjolnir.web.events import EventSink
from mjolnir.web.guards import Guard
from mjolnir.web.rendering import JSON
from mjolnir.web.routes import RouteTable
from mjolnir.web.websocket import WebSocketPeer

# Closing on a client that is still sending resets the connection, and the refusal is lost with
# it. So what follows is read and thrown away, until the client pauses or has had long enough.
LINGER_QUIET_SECONDS = 5
LINGER_SECONDS = 30


class ChannelOwner(Protocol):
    """What a channel needs of the site that accepted it."""

    reactor: Any
    resource: Any
    table: RouteTable
    guard: Guard
    headers: Mapping[str, str]
    is_own_user: Callable[[Any, Any], Coroutine[Any, Any, bool]] | None

    def opened(self, channel: "Channel") -> None: ...

    def closed(self, channel: "Channel") -> None: ...


class Request(server.Request):
    channel: "Channel"
    site: Any
    content: Any
    limit = 0
    _received = 0

    def gotLength(self, length: int | None) -> None:
        # The route's limit bounds this, and a temporary file would block the reactor.
        self.content = BytesIO()

    def handleContentChunk(self, data: bytes) -> None:
        self._received += len(data)
        if self._received > self.limit:
            self.channel.refuse(_too_large(self.limit))
        else:
            self.content.write(data)

    def getRequestHostname(self) -> bytes:
        # Routes are the same under every name, and Klein fails on a missing or odd `Host`.
        return b"localhost"

    def process(self) -> None:
        site = self.site = self.channel.site
        for name, value in site.headers.items():
            self.setHeader(name, value)
        self.setHeader(b"Date", http.datetimeToString())
        self.prepath = []
        self.postpath = unquote_to_bytes(self.path).split(b"/")[1:]
        try:
            self.render(site.resource)
        except Exception:
            self.channel.refuse(as_refusal(Failure()))


class Channel(http.HTTPChannel):
    requestFactory = Request
    site: ChannelOwner
    transport: Any
    _command: bytes
    _path: bytes
    _refused = False
    _is_stranger = False
    _linger: IDelayedCall | None = None
    websocket: WebSocketPeer | None = None

    def connectionMade(self) -> None:
        super().connectionMade()
        self.site.opened(self)
        if self.site.is_own_user:
            self._is_stranger = True
            self.transport.pauseProducing()
            asking = self.site.is_own_user(self.getPeer(), self.getHost())
            Deferred.fromCoroutine(asking).addBoth(self._identified)

    def _identified(self, is_own_user: bool | Failure) -> None:
        self._is_stranger = is_own_user is not True
        self.transport.resumeProducing()

    def connectionLost(self, reason: Any = None) -> None:
        if self._linger is not None and self._linger.active():
            self._linger.cancel()
        if self.websocket is not None:
            self.websocket.connectionLost()
        super().connectionLost(reason)
        self.site.closed(self)

    def dataReceived(self, data: bytes) -> None:
        if self.websocket is None:
            super().dataReceived(data)
        else:
            self.websocket.dataReceived(data)

    def lineReceived(self, line: bytes) -> None:
        if not self._refused:
            super().lineReceived(line)

    def rawDataReceived(self, data: bytes) -> None:
        if not self._refused:
            super().rawDataReceived(data)

    def headerReceived(self, line: bytes) -> bool:
        try:
            return bool(super().headerReceived(line))
        except ValueError:  # A Content-Length with more digits than `int` takes.
            self._respondToBadRequestAndDisconnect()
            return False

    def allHeadersReceived(self) -> None:
        if self._refused:
            return
        try:
            self._admit(self.requests[-1])
        except Refusal as refusal:
            self.refuse(refusal)
        else:
            super().allHeadersReceived()

    def allContentReceived(self) -> None:
        if not self._refused:
            super().allContentReceived()

    def registerProducer(self, producer: Any, streaming: bool) -> None:
        super().registerProducer(producer, streaming)
        if self._waitingForTransport:  # An earlier response already fills the socket.
            producer.pauseProducing()

    def lineLengthExceeded(self, line: bytes) -> None:
        self._receivedHeaderSize += len(line)
        self._respondToBadRequestAndDisconnect()

    def timeoutConnection(self) -> None:
        self.loseConnection()
        self._abort_after(self.abortTimeout)

    def refuse(self, refusal: Refusal) -> None:
        """Answer the current request with an error, and take no more on this connection."""
        if self._refused:
            return
        self._refused = True
        self.setRawMode()
        self._write_refusal(refusal)
        if not self.isSecure():
            self.transport.loseWriteConnection()
        self.setTimeout(LINGER_QUIET_SECONDS)
        self._abort_after(LINGER_SECONDS)

    def wind_down(self) -> None:
        """Close as soon as no answer is owed."""
        self.persistent = False
        if not self._handlingRequest:
            self.dismiss()
        elif self.requests and isinstance(self.requests[0].producer, EventSink | WebSocketPeer):
            self.requests[0].producer.close()

    def dismiss(self) -> None:
        """Close now, telling a client that has not had its answer why."""
        if self.requests and not self._refused and not self.requests[0].startedWriting:
            request = self.requests.pop()
            self._refused = True
            self._write_refusal(Unavailable("the daemon is shutting down"))
            request.connectionLost(Failure(ConnectionAbortedError()))
        self.loseConnection()

    def _admit(self, request: Request) -> None:
        request.method, request.uri = self._command, self._path
        request.path = self._path.partition(b"?")[0]
        request.parseCookies()
        if self._is_stranger:
            raise Rejection(403, "this port serves only the user who runs it, and no agent")
        self.site.guard.check(request)
        try:
            path = unquote_to_bytes(request.path).decode()
        except UnicodeDecodeError:
            raise Invalid("the URL is not UTF-8") from None
        table = self.site.table
        # Most bodies suit any route, which saves matching the path twice.
        request.limit = table.smallest_limit
        if self.length is None or self.length > request.limit:
            request.limit = table.body_limit(self._command.decode(), path)
        if self.length is not None and self.length > request.limit:
            raise _too_large(request.limit)

    def _respondToBadRequestAndDisconnect(self) -> None:
        if self._receivedHeaderSize > self.totalHeadersSize:
            limit = self.totalHeadersSize
            self.refuse(Rejection(431, f"the URL and headers are over the limit of {limit} bytes"))
        else:
            self.refuse(Invalid("the request is not well-formed HTTP"))

    def _write_refusal(self, refusal: Refusal) -> None:
        status, body = status_of(refusal), body_of(refusal)
        headers = Headers({"Content-Type": [JSON], "Connection": ["close"]})
        headers.addRawHeader("Content-Length", str(len(body)))
        for name, value in {**self.site.headers, **headers_of(refusal)}.items():
            headers.addRawHeader(name, value)
        self.writeHeaders(b"HTTP/1.1", b"%d" % status, HTTPStatus(status).phrase.encode(), headers)
        if getattr(self, "_command", None) != b"HEAD":
            self.write(body)

    def _abort_after(self, seconds: float) -> None:
        if self._linger is None:
            self._linger = self.site.reactor.callLater(seconds, self.transport.abortConnection)


def _too_large(limit: int) -> Rejection:
    return Rejection(413, f"the request body is over this route's limit of {limit} bytes")
