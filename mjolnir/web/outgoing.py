"""The one client for the daemon's own requests, which goes through the environment's proxy."""

# mypy: allow-untyped-calls

from collections.abc import Callable, Mapping
from functools import lru_cache
from io import BytesIO
from typing import Any
from urllib.parse import urlsplit

from attrs import frozen
from twisted.internet.defer import Deferred
from twisted.internet.endpoints import HostnameEndpoint, connectProtocol, wrapClientTLS
from twisted.internet.error import ConnectError
from twisted.internet.interfaces import IStreamClientEndpoint
from twisted.internet.ssl import optionsForClientTLS
from twisted.internet.task import Cooperator
from twisted.web.http_headers import Headers
from zope.interface import implementer

from mjolnir.concurrency import plainly_cancellable, within
from mjolnir.proxies import Proxy, UnusableProxy, authority, proxy_for
from mjolnir.web.tunnel import Tunnel

_CONNECT_SECONDS = 15


class Outgoing:
    """An `address` is dialled in place of the host, by the proxy too."""

    def __init__(self, reactor: Any, environ: Mapping[str, str]) -> None:
        self._reactor = reactor
        self._environ = environ
        # Given plain bytes, treq would schedule their writing on the global reactor.
        self._writer = Cooperator(scheduler=lambda step: reactor.callLater(0, step))
        # Or the system's authorities would be read again for each connection.
        self._tls_for = lru_cache(optionsForClientTLS)

    def endpoint(
        self, host: str, port: int, tls: Any | None, address: str | None = None
    ) -> IStreamClientEndpoint:
        async def connect(factory: Any) -> Any:
            if (proxy := proxy_for(self._environ, tls is not None, host, port)) is None:
                return await self._direct(address or host, port).connect(factory)
            return await self._tunnel(proxy, authority(address or host, port), factory)

        plain = _Endpoint(connect)
        return plain if tls is None else wrapClientTLS(tls, plain, self._reactor)

    async def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None,
        address: str | None = None,
        seconds: float | None = None,
    ) -> Any:
        """The response, with its body unread. No redirect is followed."""
        # treq is slow to import, and many daemons never send a request.
        from treq.client import HTTPClient
        from twisted.web.client import Agent, FileBodyProducer, ProxyAgent

        parts = urlsplit(url)
        is_plain = parts.scheme == "http" and address is None
        proxy = is_plain and proxy_for(self._environ, False, parts.hostname or "", parts.port or 80)
        if proxy:
            # Most proxies tunnel only to port 443, so they are handed a plain request whole.
            agent = ProxyAgent(self._direct(proxy.host, proxy.port), self._reactor)
            headers = {**headers, **proxy.headers}
        else:
            endpoints = _Endpoints(lambda uri: self._endpoint_at(uri, address))
            agent = Agent.usingEndpointFactory(self._reactor, endpoints)
        asking = HTTPClient(agent).request(
            method,
            url,
            headers=Headers({name: [value] for name, value in headers.items()}),
            data=body and FileBodyProducer(BytesIO(body), self._writer),
            allow_redirects=False,
            unbuffered=True,
            timeout=seconds,
            reactor=self._reactor,
        )
        return await plainly_cancellable(asking)

    def _endpoint_at(self, uri: Any, address: str | None) -> IStreamClientEndpoint:
        host = uri.host.decode().strip("[]")
        tls = self._tls_for(host) if uri.scheme == b"https" else None
        return self.endpoint(host, uri.port, tls, address)

    def _direct(self, host: str, port: int) -> IStreamClientEndpoint:
        return HostnameEndpoint(self._reactor, host, port, _CONNECT_SECONDS)

    async def _tunnel(self, proxy: Proxy, destination: str, factory: Any) -> Any:
        tunnel = Tunnel(proxy, destination, factory)
        try:
            await connectProtocol(self._direct(proxy.host, proxy.port), tunnel)
        except (ConnectError, OSError) as error:
            raise UnusableProxy(f"{proxy} cannot be reached: {error}") from None
        try:
            return await within(_CONNECT_SECONDS, self._reactor, tunnel.opened())
        except TimeoutError:
            raise UnusableProxy(f"{proxy} did not answer") from None


@implementer(IStreamClientEndpoint)
@frozen
class _Endpoint:
    _connect: Callable[[Any], Any]

    def connect(self, protocolFactory: Any) -> Deferred[Any]:
        return Deferred.fromCoroutine(self._connect(protocolFactory))


@frozen
class _Endpoints:
    endpointForURI: Callable[[Any], IStreamClientEndpoint]
