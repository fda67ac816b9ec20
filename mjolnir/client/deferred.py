"""The typed client for a Twisted program. `mj` never imports it."""

from collections.abc import Coroutine
from typing import Any, Self, TypeVar

from attrs import field, frozen
from treq.client import HTTPClient
from twisted.internet import defer
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.endpoints import UNIXClientEndpoint
from twisted.internet.error import ConnectError, ConnectingCancelledError, DNSLookupError
from twisted.internet.interfaces import (
    IConsumer,
    IProtocol,
    IProtocolFactory,
    IReactorTime,
    IReactorUNIX,
    IStreamClientEndpoint,
)
from twisted.internet.task import deferLater
from twisted.web.client import URI, Agent, RequestTransmissionFailed, ResponseFailed
from twisted.web.iweb import IAgent, IAgentEndpointFactory, IBodyProducer
from zope.interface import implementer

from mjolnir.client.api import PREFIX, Body, check_version, encode, refusal
from mjolnir.client.calls import Calls
from mjolnir.client.errors import Disconnected, NotRunning
from mjolnir.system.unix_socket import socket_address

T = TypeVar("T")


@implementer(IAgentEndpointFactory, IStreamClientEndpoint)
@frozen
class _LocalSocket:
    """Where every URL leads. Its path may be longer than a socket address can hold."""

    _reactor: IReactorUNIX
    _path: str

    def endpointForURI(self, uri: URI) -> IStreamClientEndpoint:
        return self

    def connect(self, protocolFactory: IProtocolFactory) -> Deferred[IProtocol]:
        async def connecting() -> IProtocol:
            with socket_address(self._path) as address:
                endpoint = UNIXClientEndpoint(self._reactor, address)
                protocol: IProtocol = await endpoint.connect(protocolFactory)
                return protocol

        return Deferred.fromCoroutine(connecting())


@implementer(IBodyProducer)
class _WholeBody:
    """Given plain bytes, treq would schedule their writing on the global reactor."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self.length = len(data)

    def startProducing(self, consumer: IConsumer) -> Deferred[None]:
        consumer.write(self._data)
        return defer.succeed(None)

    def pauseProducing(self) -> None:
        """All of it has been written."""

    resumeProducing = stopProducing = pauseProducing


@frozen
class _Treq:
    _clock: IReactorTime
    _http: HTTPClient
    _base_url: str
    _credentials: dict[str, str] = field(repr=False)

    async def request(self, method: str, path: str, body: Body, timeout: float) -> bytes:
        exchange = Deferred.fromCoroutine(self._exchange(method, path, body))
        try:
            return await exchange.addTimeout(timeout, self._clock)
        except defer.TimeoutError:
            raise Disconnected(f"the daemon did not answer in {timeout:.0f} seconds") from None

    async def sleep(self, seconds: float) -> None:
        await deferLater(self._clock, seconds)

    def run(self, call: Coroutine[Any, Any, T]) -> Deferred[T]:
        return Deferred.fromCoroutine(call)

    async def _exchange(self, method: str, path: str, body: Body) -> bytes:
        data, content_type = encode(body)
        headers: Any = {"Content-Type": content_type, **self._credentials}
        try:
            # A redirect is never the daemon's, and would take the token elsewhere.
            response = await self._http.request(
                method,
                self._base_url + path,
                headers=headers,
                data=_WholeBody(data),
                allow_redirects=False,
            )
            content: bytes = await response.content()
        except ConnectingCancelledError:
            raise CancelledError from None
        except (ConnectError, DNSLookupError) as error:
            raise NotRunning(f"cannot connect to the daemon: {error}") from None
        except (ResponseFailed, RequestTransmissionFailed) as error:
            if error.reasons[0].check(CancelledError):
                raise CancelledError from None
            why = error.reasons[0].getErrorMessage()
            raise Disconnected(f"lost the connection to the daemon: {why}") from None
        check_version(response.headers.getRawHeaders("mj-api-version", [None])[0])
        if response.code >= 400:
            raise refusal(response.code, content)
        return content


class TreqClient(Calls):
    """Cancelling a call stops the waiting. What the daemon has accepted goes on."""

    def __init__(
        self, reactor: IReactorTime, url: str, token: str | None, agent: IAgent | None = None
    ) -> None:
        """`url` is the base URL that `mj api-info` prints. With an `agent`, a clock will do."""
        credentials = {} if token is None else {"Authorization": f"Bearer {token.strip()}"}
        base_url = url.rstrip("/").removesuffix(PREFIX) + PREFIX
        http = HTTPClient(Agent(reactor) if agent is None else agent)
        self._transport = _Treq(reactor, http, base_url, credentials)

    @classmethod
    def over_socket(cls, reactor: IReactorTime, socket_path: str) -> Self:
        endpoints = _LocalSocket(IReactorUNIX(reactor), socket_path)
        return cls(
            reactor, "http://localhost", None, Agent.usingEndpointFactory(reactor, endpoints)
        )
