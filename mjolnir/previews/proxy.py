"""Passing a browser's requests to a session's server, and its responses back, as they arrive.

It is built on h11, because twisted.web holds a whole request before any resource sees it.
"""

# mypy: allow-untyped-calls

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from http import HTTPStatus
from typing import Any

import h11
from twisted.internet.interfaces import IAddress, IPushProducer, IReactorTime, ISSLTransport
from twisted.internet.protocol import Factory, Protocol, connectionDone
from twisted.python.failure import Failure
from zope.interface import implementer

from mjolnir.concurrency import Signal, Tasks, within
from mjolnir.model.errors import Refusal
from mjolnir.previews.admission import Answer, Visit
from mjolnir.protocol.tunnel import Channel
from mjolnir.relay.stream_reader import StreamEnded, StreamReader
from mjolnir.relay.tunnel import result_of
from mjolnir.store.previews import Preview

Connect = Callable[[], AbstractAsyncContextManager[Channel]]

IDLE_SECONDS = 60

_OWN_HEADERS = (
    (b"Content-Type", b"text/plain; charset=utf-8"),
    (b"X-Content-Type-Options", b"nosniff"),
    (b"Cache-Control", b"no-store"),
    (b"Connection", b"close"),
)


class PreviewProxy(Factory):
    """Serves one preview."""

    noisy = False

    def __init__(self, clock: IReactorTime, preview: Preview, connect: Connect) -> None:
        self.clock = clock
        self.preview = preview
        self.connect = connect
        self.browsers: set[_Browser] = set()

    def buildProtocol(self, addr: IAddress | None) -> "_Browser":
        return _Browser(self)

    def hang_up(self) -> None:
        for browser in list(self.browsers):
            browser.transport.abortConnection()


@implementer(IPushProducer)
class _Browser(Protocol):
    """A browser's connection, which is read and written no faster than the other side allows."""

    transport: Any

    def __init__(self, proxy: PreviewProxy) -> None:
        self._proxy = proxy
        self._may_write = True
        self._resumed = Signal()

    def connectionMade(self) -> None:
        self._proxy.browsers.add(self)
        self.transport.setTcpNoDelay(True)
        self.transport.setTcpKeepAlive(True)
        self.transport.registerProducer(self, True)
        self.reader = StreamReader(self.transport)
        self._tasks = Tasks()
        self._serving = self._tasks.start("a preview's connection", self._serve())

    def dataReceived(self, data: bytes) -> None:
        self.reader.feed(data)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self._proxy.browsers.discard(self)
        self._serving.cancel()

    async def write(self, data: bytes) -> None:
        self.transport.write(data)
        await self._resumed.until(lambda: self._may_write)

    def pauseProducing(self) -> None:
        self._may_write = False

    def resumeProducing(self) -> None:
        self._may_write = True
        self._resumed.notify()

    def stopProducing(self) -> None:
        """`connectionLost` follows."""

    async def _serve(self) -> None:
        try:
            # A response that is cut short still lacks its end, so the browser can tell.
            with suppress(h11.ProtocolError, StreamEnded, TimeoutError, Refusal):
                await _Exchanges(self._proxy, self).run()
        finally:
            self.transport.unregisterProducer()
            self.transport.loseConnection()


class _HttpEnd:
    """HTTP over a pair of functions. `read` gives no bytes at the end."""

    def __init__(
        self,
        role: Any,
        read: Callable[[], Awaitable[bytes]],
        write: Callable[[bytes], Awaitable[None]],
    ) -> None:
        self.http = h11.Connection(role)
        self.read = read
        self.write = write

    @property
    def is_reusable(self) -> bool:
        return self.http.our_state is self.http.their_state is h11.DONE

    async def receive(self) -> Any:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.read())
        return event

    async def send(self, event: h11.Event) -> None:
        await self.write(self.http.send(event) or b"")

    async def pass_body(self, to: "_HttpEnd") -> None:
        while isinstance(event := await self.receive(), h11.Data):
            await to.send(event)
        await to.send(event)

    async def pass_bytes(self, to: "_HttpEnd") -> None:
        """After a switch of protocols."""
        await to.write(self.http.trailing_data[0])
        while data := await self.read():
            await to.write(data)


class _Exchanges:
    """The requests of one connection, which share one channel for as long as the server allows."""

    def __init__(self, proxy: PreviewProxy, browser: _Browser) -> None:
        self._proxy = proxy
        self._transport = browser.transport
        self._browser = _HttpEnd(h11.SERVER, browser.reader.some, browser.write)
        self._held = AsyncExitStack()
        self._uploads = Tasks()
        self._last: tuple[Channel, _HttpEnd] | None = None

    async def run(self) -> None:
        async with self._held:
            try:
                while True:
                    request = await within(IDLE_SECONDS, self._proxy.clock, self._browser.receive())
                    await self._exchange(request)
                    if not self._browser.is_reusable:
                        return
                    self._browser.http.start_next_cycle()
            finally:
                await self._uploads.stop()

    async def _exchange(self, request: h11.Request) -> None:
        visit = Visit(self._proxy.preview, request, ISSLTransport.providedBy(self._transport))
        if answer := visit.answer():
            await self._answer(request, answer)
            return
        server = self._reused()
        is_reused = server is not None
        try:
            await self._pass_on(visit, server or await self._connect())
        except (Refusal, h11.RemoteProtocolError) as error:
            # A browser tries again by itself if a connection that it had kept just closes.
            if is_reused or self._browser.http.our_state is not h11.SEND_RESPONSE:
                raise
            why = error if isinstance(error, Refusal) else "its server did not answer in HTTP"
            await self._answer(request, Answer(502, f"The preview cannot be shown: {why}"))

    def _reused(self) -> _HttpEnd | None:
        if self._last is None or self._last[0].is_closed or not self._last[1].is_reusable:
            return None
        self._last[1].http.start_next_cycle()
        return self._last[1]

    async def _connect(self) -> _HttpEnd:
        await self._held.aclose()
        channel = await self._held.enter_async_context(self._proxy.connect())

        async def read() -> bytes:
            if not (data := await channel.read()):
                # A lost tunnel must not pass for the end of a response that has no length.
                result_of(channel)
            return data

        self._last = channel, _HttpEnd(h11.CLIENT, read, channel.write)
        return self._last[1]

    async def _pass_on(self, visit: Visit, server: _HttpEnd) -> None:
        browser = self._browser
        await server.send(visit.to_server())
        if browser.http.they_are_waiting_for_100_continue:
            await browser.send(h11.InformationalResponse(status_code=100, headers=[]))
        upload = self._uploads.start("a preview's upload", self._upload(server))
        while True:
            head = await server.receive()
            headers = visit.to_browser(head.headers.raw_items())
            await browser.send(
                type(head)(status_code=head.status_code, reason=head.reason, headers=headers)
            )
            if server.http.their_state is h11.SWITCHED_PROTOCOL:
                self._uploads.start("a preview's WebSocket", browser.pass_bytes(server))
                await server.pass_bytes(browser)
                return
            if isinstance(head, h11.Response):
                await server.pass_body(browser)
                await upload
                return

    async def _upload(self, server: _HttpEnd) -> None:
        """Beside the response, which may begin before the request has ended."""
        try:
            await self._browser.pass_body(server)
        except h11.ProtocolError:
            self._transport.abortConnection()

    async def _answer(self, request: h11.Request, answer: Answer) -> None:
        body, status = f"{answer.text}\n".encode(), HTTPStatus(answer.status)
        headers = [*_OWN_HEADERS, *answer.headers, (b"Content-Length", b"%d" % len(body))]
        head = h11.Response(status_code=status.value, reason=status.phrase, headers=headers)
        await self._browser.send(head)
        if request.method != b"HEAD":
            await self._browser.send(h11.Data(body))
