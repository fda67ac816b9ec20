"""A connection through an HTTP proxy, by `CONNECT`."""

# mypy: allow-untyped-calls

import re
from typing import Any

from twisted.internet.defer import Deferred
from twisted.internet.protocol import Protocol, connectionDone
from twisted.python.failure import Failure

from mjolnir.proxies import Proxy, UnusableProxy

_STATUS = re.compile(rb"HTTP/1\.[01] (\d{3})")
_LONGEST_ANSWER = 2**14


class Tunnel(Protocol):
    def __init__(self, proxy: Proxy, destination: str, factory: Any) -> None:
        self._proxy = proxy
        self._destination = destination
        self._inner_factory = factory
        self._inner: Protocol | None = None
        self._answer = b""
        self._opened: Deferred[Protocol] = Deferred(lambda _: self._tcp.abortConnection())

    async def opened(self) -> Protocol:
        """The protocol that `factory` built, which has the connection from then on."""
        return await self._opened

    @property
    def _tcp(self) -> Any:
        return self.transport

    def connectionMade(self) -> None:
        headers = {"Host": self._destination, **self._proxy.headers}
        lines = [f"CONNECT {self._destination} HTTP/1.1", *map(": ".join, headers.items()), "", ""]
        self._tcp.write("\r\n".join(lines).encode())

    def dataReceived(self, data: bytes) -> None:
        if self._inner is not None:
            self._inner.dataReceived(data)
            return
        self._answer += data
        head, is_whole, rest = self._answer.partition(b"\r\n\r\n")
        if not is_whole and len(head) < _LONGEST_ANSWER:
            return
        if not (is_whole and (status := _STATUS.match(head))):
            self._fail("does not speak HTTP")
        elif not status[1].startswith(b"2"):
            self._fail(f"answered {status[1].decode()}")
        else:
            self._hand_over(rest)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        if self._inner is None:
            self._fail("closed the connection")
        else:
            self._inner.connectionLost(reason)

    def _hand_over(self, early: bytes) -> None:
        inner = self._inner = self._inner_factory.buildProtocol(self._tcp.getPeer())
        inner.makeConnection(self._tcp)
        self._opened.callback(inner)
        if early:
            inner.dataReceived(early)

    def _fail(self, why: str) -> None:
        if not self._opened.called:
            self._tcp.abortConnection()
            self._opened.errback(UnusableProxy(f"{self._proxy} {why}"))
