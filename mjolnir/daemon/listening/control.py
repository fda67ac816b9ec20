"""Where the control API is served: the local socket, the `[phone]` address, and the tailnet."""

# mypy: allow-untyped-calls

import errno
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

from twisted.application.service import Service
from twisted.internet.defer import Deferred, gatherResults, maybeDeferred
from twisted.internet.error import CannotListenError
from twisted.internet.interfaces import IListeningPort
from twisted.logger import Logger

from mjolnir.concurrency import Signal, uninterrupted
from mjolnir.config import Address, Phone
from mjolnir.daemon.listening.token import load_token
from mjolnir.locations import Locations
from mjolnir.model.errors import Refusal, Unavailable
from mjolnir.viewer.pages import is_page
from mjolnir.web.guards import BearerGuard, ExceptPublic, Guard, OpenGuard
from mjolnir.web.ports import BACKLOG, listen_privately
from mjolnir.web.routes import RouteTable
from mjolnir.web.site import Site
from mjolnir.web.tls import IdentityFiles, RemoteAddress, RenewableTLS, TlsIdentity

HEADERS = {"Mj-Api-Version": "1", "Cache-Control": "no-store"}

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_OTHER_LOOPBACK = {"127.0.0.1": "::1", "::1": "127.0.0.1"}

_log = Logger()


class ControlListeners(Service):
    """Give it a table with `serve` before it starts.

    `url` is where the token-guarded listener is, and `problem` is why it is not up although it is
    enabled. The local socket serves either way. `widen_gate` is given the token's gate as that
    listener opens, and returns the one to use.
    """

    def __init__(self, reactor: Any, locations: Locations, phone: Phone) -> None:
        self._reactor = reactor
        self._locations = locations
        self._phone = phone
        self._sites: list[Site] = []
        self._ports: list[IListeningPort] = []
        self._tailnet_ports: dict[str, IListeningPort] = {}
        self._tailnet_url: str | None = None
        self._certificate: IdentityFiles | None = None
        self.widen_guard: Callable[[Guard], Guard] = lambda guard: guard
        self.remote_changed = Signal()
        self.enabled = phone.enabled
        self.owns_localhost = False
        self.url: str | None = None
        self.problem: str | None = None

    @property
    def clients(self) -> int:
        """How many connections are open."""
        return sum(site.connections for site in self._sites)

    @property
    def browser_url(self) -> str | None:
        """`url`, by the name on its certificate if it has one."""
        if self.url and self._certificate and (name := self._certificate.current().name):
            return f"https://{name}:{self._port_number}"
        return self.url

    @property
    def remote_url(self) -> str | None:
        """Where another device can reach us."""
        return self._tailnet_url if self._phone.bind.is_loopback else self.browser_url

    @property
    def remote_address(self) -> RemoteAddress | None:
        """`remote_url` without its port, for previews, which have ports of their own."""
        if self.remote_url is None:
            return None
        name = urlsplit(self.remote_url).netloc.rpartition(":")[0]
        if self._certificate:
            tls = RenewableTLS(self._certificate.current)
            return RemoteAddress(name, (self._phone.bind.host,), tls)
        tls = RenewableTLS(lambda: self._tailnet_identity)
        return RemoteAddress(name, tuple(self._tailnet_ports), tls)

    @property
    def why_no_tailnet(self) -> str | None:
        if self.url is None:
            return "the viewer is not being served"
        if self._certificate:
            return "[phone] has its own tls_cert and tls_key"
        return None if self._phone.tailscale_detect else "[phone] has tailscale_detect = false"

    def serve(self, table: RouteTable) -> None:
        self._table = table

    def startService(self) -> None:
        super().startService()
        local = listen_privately(self._reactor, self._locations.socket, self._site(OpenGuard()))
        self._ports.append(local)
        if self.enabled:
            self._listen_with_token()

    def stopService(self) -> Deferred[Any]:
        super().stopService()
        self.url = None
        ports, self._ports = self._ports, []
        return gatherResults(
            [maybeDeferred(port.stopListening) for port in ports]
            + [Deferred.fromCoroutine(self.leave_tailnet())]
            + [Deferred.fromCoroutine(site.drain()) for site in self._sites]
        )

    async def join_tailnet(self, domain: str, hosts: Sequence[str], identity: TlsIdentity) -> str:
        """Serve HTTPS at these addresses and no others, as `identity` from now on."""
        self._tailnet_identity = identity
        await self._close_tailnet_ports(keeping=hosts)
        tls, problems = RenewableTLS(lambda: self._tailnet_identity), []
        for host in hosts:
            if host not in self._tailnet_ports:
                try:
                    self._tailnet_ports[host] = self._reactor.listenSSL(
                        self._port_number, self._guarded, tls, BACKLOG, host
                    )
                except CannotListenError as error:
                    problems.append(_cannot_listen(error))
        # One is enough: many machines have IPv6 turned off.
        if not self._tailnet_ports:
            raise Unavailable("; ".join(problems))
        self._tailnet_url = f"https://{domain}:{self._port_number}"
        self.remote_changed.notify()
        return self._tailnet_url

    async def leave_tailnet(self) -> None:
        self._tailnet_url = None
        self.remote_changed.notify()
        await self._close_tailnet_ports(keeping=())

    async def _close_tailnet_ports(self, keeping: Sequence[str]) -> None:
        gone = [host for host in self._tailnet_ports if host not in keeping]
        ports = [self._tailnet_ports.pop(host) for host in gone]
        await uninterrupted(gatherResults([maybeDeferred(port.stopListening) for port in ports]))

    def _listen_with_token(self) -> None:
        try:
            self.url = self._listen(self._phone.bind.host, self._phone.bind.port)
        except CannotListenError as error:
            self.problem = _cannot_listen(error)
        except OSError as error:
            self.problem = f"cannot use {error.filename}: {error.strerror}"
        except Refusal as refusal:
            self.problem = str(refusal)
        if self.problem:
            _log.warn("Serving only the local socket: {problem}", problem=self.problem)
        else:
            _log.info("Serving the API at {url}", url=self.url)

    def _listen(self, host: str, number: int) -> str:
        guard = self.widen_guard(BearerGuard(load_token(self._locations.token_file)))
        site = self._guarded = self._site(ExceptPublic(guard, is_page))
        if self._phone.tls_cert and self._phone.tls_key:
            self._certificate = IdentityFiles(self._phone.tls_cert, self._phone.tls_key)
            tls = RenewableTLS(self._certificate.current)
            scheme, port = "https", self._reactor.listenSSL(number, site, tls, BACKLOG, host)
        else:
            scheme, port = "http", self._reactor.listenTCP(number, site, BACKLOG, host)
            self.owns_localhost = self._listen_on_other_loopback(host, port.getHost().port)
        self._ports.append(port)
        self._port_number: int = port.getHost().port
        return f"{scheme}://{Address(_LOOPBACK_FOR.get(host, host), self._port_number)}"

    def _listen_on_other_loopback(self, host: str, number: int) -> bool:
        """A browser tries both addresses for `*.localhost`, so no other server may have either."""
        if host not in _OTHER_LOOPBACK:
            return False
        try:
            other = self._reactor.listenTCP(number, self._guarded, BACKLOG, _OTHER_LOOPBACK[host])
        except CannotListenError as error:
            return getattr(error.socketError, "errno", None) != errno.EADDRINUSE
        self._ports.append(other)
        return True

    def _site(self, guard: Guard) -> Site:
        site = Site(self._reactor, self._table, guard, HEADERS)
        self._sites.append(site)
        return site


def _cannot_listen(error: CannotListenError) -> str:
    reason = getattr(error.socketError, "strerror", None) or error.socketError
    return f"cannot listen on {Address(error.interface, error.port)}: {reason}"
