"""Staying connected to one hub."""

# mypy: allow-untyped-calls

from collections.abc import Callable
from typing import Any, Literal

from cryptography import x509
from OpenSSL import crypto
from twisted.application.internet import ClientService, backoffPolicy
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IReactorTime, IStreamClientEndpoint
from twisted.internet.protocol import Factory
from twisted.internet.ssl import Certificate, optionsForClientTLS, trustRootFromCertificates
from twisted.logger import Logger
from twisted.python.failure import Failure
from zope.interface import implementer

from mjolnir.hub.publishing.address import HubAddress
from mjolnir.hub.publishing.forwarder import Forwarder, Hub
from mjolnir.hub.publishing.protocol import PublishingProtocol
from mjolnir.model.errors import Invalid
from mjolnir.web.outgoing import Outgoing

LinkState = Literal["connecting", "connected", "auth_failed", "disconnected"]

_STEADY_SECONDS = 10
_backoff = backoffPolicy(initialDelay=0.25, maxDelay=30, factor=2)

_log = Logger()


def endpoint_for(outgoing: Outgoing, address: HubAddress, ca: str) -> IStreamClientEndpoint:
    """A hub's certificate must be from `ca` or, without one, from an authority of the system's."""
    if not address.is_secure:
        if ca:
            raise Invalid("'ca' is of no use without TLS; the URL must start with wss://")
        return outgoing.endpoint(address.host, address.port, None)
    try:
        authorities = x509.load_pem_x509_certificates(ca.encode()) if ca else []
    except ValueError:
        raise Invalid("'ca' must be one or more certificates in PEM") from None
    roots = [Certificate(crypto.X509.from_cryptography(each)) for each in authorities]
    try:
        tls = optionsForClientTLS(address.host, trustRootFromCertificates(roots) if roots else None)
    except ValueError:
        raise Invalid("the hub's host is not a name that a certificate can have") from None
    return outgoing.endpoint(address.host, address.port, tls)


@implementer(IStreamClientEndpoint)
class HubReconnector:
    """`error` is why the last attempt or link ended. A refusal shows until something else does."""

    def __init__(
        self,
        clock: IReactorTime,
        endpoint: IStreamClientEndpoint,
        address: HubAddress,
        hello: str,
        forward: Callable[[Hub], Forwarder],
    ) -> None:
        self._clock = clock
        self._endpoint = endpoint
        self._forward = forward
        self._forwarder: Forwarder | None = None
        self._link: PublishingProtocol | None = None
        self._accepted_at = 0.0
        self._failures = 0
        self.state: LinkState = "connecting"
        self.error: str | None = None

        def new_link() -> PublishingProtocol:
            self._link = PublishingProtocol(clock, address, hello, self)
            return self._link

        factory = Factory.forProtocol(new_link)
        factory.noisy = False
        self._service = ClientService(self, factory, self._pause, clock)

    def start(self) -> None:
        self._service.startService()

    async def stop(self) -> None:
        stopped = self._service.stopService()
        # A hub that does not read would keep a polite close waiting.
        if self._link is not None and self._link.connected:
            self._link.end("publishing was stopped")
        await stopped

    def connect(self, protocolFactory: Any) -> Deferred[Any]:
        def failed(failure: Failure) -> Failure:
            self.ended(f"cannot connect: {failure.getErrorMessage()}", is_refusal=False)
            return failure

        if self.state != "auth_failed":
            self.state = "connecting"
        return self._endpoint.connect(protocolFactory).addErrback(failed)

    def accepted(self, link: PublishingProtocol) -> None:
        self.state, self.error, self._accepted_at = "connected", None, self._clock.seconds()
        self._forwarder = self._forward(link)
        _log.info("Publishing to the hub")

    def ended(self, why: str, is_refusal: bool) -> None:
        self._link = None
        if self._forwarder is not None:
            self._forwarder.stop()
            self._forwarder = None
            if self._clock.seconds() - self._accepted_at > _STEADY_SECONDS:
                self._failures = 0
        if why != self.error and self._service.running:
            _log.warn("Not publishing to the hub: {why}", why=why)
        self.state, self.error = "auth_failed" if is_refusal else "disconnected", why

    def _pause(self, attempt: int) -> float:
        """`attempt` starts again at each TCP connection, even one that the hub then refuses."""
        self._failures += 1
        return float(_backoff(self._failures))
