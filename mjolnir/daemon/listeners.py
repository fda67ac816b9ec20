"""Where the control API is served: the local socket, and the `[phone]` address."""

# mypy: allow-untyped-calls

from typing import Any

from twisted.application.service import Service
from twisted.internet.defer import Deferred, gatherResults, maybeDeferred
from twisted.internet.error import CannotListenError
from twisted.internet.interfaces import IListeningPort
from twisted.logger import Logger

from mjolnir.config import Address, Phone
from mjolnir.daemon.token import load_token
from mjolnir.locations import Locations
from mjolnir.model.errors import Refusal
from mjolnir.viewer.pages import is_page
from mjolnir.web.gates import BearerGate, ExceptPublic, Gate, OpenGate
from mjolnir.web.ports import BACKLOG, listen_privately, load_tls
from mjolnir.web.routes import RouteTable
from mjolnir.web.site import Site

HEADERS = {"Mj-Api-Version": "1", "Cache-Control": "no-store"}

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}

_log = Logger()


class ControlListeners(Service):
    """Give it a table with `serve` before it starts.

    `url` is where the token-guarded listener is, and `problem` is why it is not up although it is
    enabled. The local socket serves either way.
    """

    def __init__(self, reactor: Any, locations: Locations, phone: Phone) -> None:
        self._reactor = reactor
        self._locations = locations
        self._phone = phone
        self._sites: list[Site] = []
        self._ports: list[IListeningPort] = []
        self.enabled = phone.enabled
        self.url: str | None = None
        self.problem: str | None = None

    @property
    def clients(self) -> int:
        """How many connections are open."""
        return sum(site.connections for site in self._sites)

    def serve(self, table: RouteTable) -> None:
        self._table = table

    def startService(self) -> None:
        super().startService()
        local = listen_privately(self._reactor, self._locations.socket, self._site(OpenGate()))
        self._ports.append(local)
        if self.enabled:
            self._listen_with_token()

    def stopService(self) -> Deferred[Any]:
        super().stopService()
        self.url = None
        ports, self._ports = self._ports, []
        return gatherResults(
            [maybeDeferred(port.stopListening) for port in ports]
            + [Deferred.fromCoroutine(site.drain()) for site in self._sites]
        )

    def _listen_with_token(self) -> None:
        try:
            self.url = self._listen(self._phone.bind.host, self._phone.bind.port)
        except CannotListenError as error:
            reason = getattr(error.socketError, "strerror", None) or error.socketError
            self.problem = f"cannot listen on {self._phone.bind}: {reason}"
        except OSError as error:
            self.problem = f"cannot use {error.filename}: {error.strerror}"
        except Refusal as refusal:
            self.problem = str(refusal)
        if self.problem:
            _log.warn("Serving only the local socket: {problem}", problem=self.problem)
        else:
            _log.info("Serving the API at {url}", url=self.url)

    def _listen(self, host: str, number: int) -> str:
        gate = BearerGate(load_token(self._locations.token_file))
        site = self._site(ExceptPublic(gate, is_page))
        if self._phone.tls_cert and self._phone.tls_key:
            tls = load_tls(self._phone.tls_cert, self._phone.tls_key)
            scheme, port = "https", self._reactor.listenSSL(number, site, tls, BACKLOG, host)
        else:
            scheme, port = "http", self._reactor.listenTCP(number, site, BACKLOG, host)
        self._ports.append(port)
        return f"{scheme}://{Address(_LOOPBACK_FOR.get(host, host), port.getHost().port)}"

    def _site(self, gate: Gate) -> Site:
        site = Site(self._reactor, self._table, gate, HEADERS)
        self._sites.append(site)
        return site
