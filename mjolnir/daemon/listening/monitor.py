"""Where the monitor API is served: the `[monitor]` address, and a socket of its own."""

# mypy: allow-untyped-calls

import os
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from twisted.application.service import Service
from twisted.internet.defer import Deferred, gatherResults, maybeDeferred
from twisted.internet.error import CannotListenError
from twisted.internet.interfaces import IListeningPort
from twisted.logger import Logger

from mjolnir.concurrency import InThread
from mjolnir.config import Address
from mjolnir.locations import Locations
from mjolnir.model.errors import Refusal
from mjolnir.web.guards import LoopbackGuard, OriginGuard
from mjolnir.web.peers import is_own_user
from mjolnir.web.ports import BACKLOG, listen_privately
from mjolnir.web.routes import RouteTable
from mjolnir.web.site import Site

HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}

_log = Logger()


class MonitorPorts(Service):
    """Give it a table with `serve` before it starts.

    `url` and `socket` are None unless they are open. Neither is worth stopping the daemon for, so
    `problems` says why they are not.
    """

    def __init__(
        self,
        reactor: Any,
        in_thread: InThread,
        locations: Locations,
        bind: Address,
        workers: Callable[[], Collection[int]],
    ) -> None:
        self._reactor = reactor
        self._is_own_user = partial(is_own_user, in_thread, workers=workers)
        self._locations = locations
        self._bind = bind
        self._sites: list[Site] = []
        self._ports: list[IListeningPort] = []
        self.url: str | None = None
        self.socket: str | None = None
        self.problems: list[str] = []

    def serve(self, table: RouteTable) -> None:
        self._table = table

    def startService(self) -> None:
        super().startService()
        for place, listen in (
            (self._bind, self._listen_on_port),
            (self._locations.monitor_socket, self._listen_on_socket),
        ):
            try:
                listen()
            except (CannotListenError, OSError, Refusal) as error:
                cause = getattr(error, "socketError", error)
                problem = f"cannot listen on {place}: {getattr(cause, 'strerror', None) or cause}"
                self.problems.append(problem)
                _log.warn("The monitor {problem}", problem=problem)

    def stopService(self) -> Deferred[Any]:
        super().stopService()
        self.url = self.socket = None
        ports, self._ports = self._ports, []
        return gatherResults(
            [maybeDeferred(port.stopListening) for port in ports]
            + [Deferred.fromCoroutine(site.drain()) for site in self._sites]
        )

    def _listen_on_port(self) -> None:
        host, number = self._bind.host, self._bind.port
        site = Site(self._reactor, self._table, LoopbackGuard(), HEADERS, self._is_own_user)
        self._sites.append(site)
        port = self._reactor.listenTCP(number, site, BACKLOG, host)
        self._ports.append(port)
        self.url = f"http://{Address(host, port.getHost().port)}"
        _log.info("Serving the monitor API at {url}", url=self.url)

    def _listen_on_socket(self) -> None:
        path = self._locations.monitor_socket
        os.makedirs(os.path.dirname(path), exist_ok=True)
        site = Site(self._reactor, self._table, OriginGuard(), HEADERS)
        self._sites.append(site)
        self._ports.append(listen_privately(self._reactor, path, site))
        self.socket = path
