"""The hub's service tree."""

# mypy: allow-untyped-calls

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from attrs import frozen
from twisted.application.service import IService, Service
from twisted.internet.defer import Deferred, gatherResults, maybeDeferred
from twisted.internet.error import CannotListenError
from twisted.logger import Logger

from mjolnir.config import Address
from mjolnir.daemon.listening.control import HEADERS
from mjolnir.daemon.running import InOrder
from mjolnir.daemon.storage import StoreService, Threads
from mjolnir.daemon.wiring.web_push import wire_pushing
from mjolnir.hub.access import AUTH_IS_OFF, Access
from mjolnir.hub.codes import Codes
from mjolnir.hub.joining import Invitations, JoiningPages, JoiningResource
from mjolnir.hub.operator import OperatorResource
from mjolnir.hub.sessions import HubSessionsResource
from mjolnir.hub.tokens import HubTokens
from mjolnir.hub.workspace import HubWorkspaces
from mjolnir.locations import Locations
from mjolnir.notify.announcer import Announcer
from mjolnir.notify.pusher import PushPolicy
from mjolnir.notify.routes import PushResource
from mjolnir.store.schema import HUB_SCHEMA, check_version
from mjolnir.viewer.pages import Pages
from mjolnir.web.guards import OpenGuard
from mjolnir.web.peers import is_own_user
from mjolnir.web.ports import BACKLOG, listen_privately
from mjolnir.web.routes import RouteTable
from mjolnir.web.site import Site
from mjolnir.web.tls import IdentityFiles, RenewableTLS

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}

_log = Logger()


@frozen
class HubSettings:
    bind: Address
    has_auth: bool
    certificate: IdentityFiles | None
    public_url: str | None
    push: PushPolicy
    push_delay: float


def build_hub(
    reactor: Any, environ: Mapping[str, str], locations: Locations, settings: HubSettings
) -> IService:
    path = os.path.join(locations.hub_dir, "hub.sqlite3")
    check_version(path, HUB_SCHEMA)
    in_thread = Threads(reactor, reactor.getThreadPool())
    storage = StoreService(reactor, path, HUB_SCHEMA)
    database = storage.database

    async def policy() -> PushPolicy:
        return settings.push

    pusher, _ = wire_pushing(reactor, environ, in_thread, database, locations.hub_dir, policy)
    announcer = Announcer(reactor, database, lambda: settings.push_delay, pusher.announce)
    tokens = HubTokens(reactor, database)
    access, workspaces = (
        Access(tokens, settings.has_auth),
        HubWorkspaces(reactor, announcer, tokens.claims_in),
    )
    invitations = Invitations(Codes(reactor, tokens, "read"), Codes(reactor, tokens, "publish"))
    public = RouteTable(
        "/api/v1",
        [
            HubSessionsResource(reactor, access, workspaces),
            JoiningResource(access, invitations, pusher, settings.public_url),
            PushResource(pusher, access.subscriber, None if settings.has_auth else AUTH_IS_OFF),
        ],
    )
    joining = JoiningPages(access, Pages(in_thread, "joining").page)
    public.add_unprefixed([Pages(in_thread, "hub"), joining])
    owner_check = None if settings.has_auth else partial(is_own_user, in_thread)
    operator = OperatorResource(access, invitations, workspaces, lambda: listeners.url)
    listeners: _Listeners = _Listeners(
        reactor,
        settings,
        locations.hub_socket,
        Site(reactor, public, access, _HEADERS, owner_check),
        Site(reactor, RouteTable("/api/v1", [operator]), OpenGuard(), HEADERS),
    )
    tree = InOrder()
    for service in (storage, _Keeping(tokens, announcer), listeners):
        service.setServiceParent(tree)
    return tree


class _Keeping(Service):
    def __init__(self, tokens: HubTokens, announcer: Announcer) -> None:
        self._tokens = tokens
        self._announcer = announcer

    def startService(self) -> None:
        super().startService()
        self._tokens.start()

    def stopService(self) -> Deferred[Any]:
        super().stopService()
        parts = self._announcer, self._tokens
        return gatherResults([Deferred.fromCoroutine(each.stop()) for each in parts])


class _Listeners(Service):
    def __init__(
        self, reactor: Any, settings: HubSettings, socket: str, public: Site, private: Site
    ) -> None:
        self._reactor = reactor
        self._settings = settings
        self._socket = socket
        self._public = public
        self._private = private
        self._ports: list[Any] = []
        self.url = ""

    def privilegedStartService(self) -> None:
        """twistd still reports a failure here, and still has the right to port 443."""
        bind, certificate = self._settings.bind, self._settings.certificate
        try:
            if certificate:
                tls = RenewableTLS(certificate.current)
                port = self._reactor.listenSSL(bind.port, self._public, tls, BACKLOG, bind.host)
            else:
                port = self._reactor.listenTCP(bind.port, self._public, BACKLOG, bind.host)
        except CannotListenError as error:
            reason = getattr(error.socketError, "strerror", None) or error.socketError
            raise SystemExit(f"mjolnir: cannot listen on {bind}: {reason}") from None
        self._ports.append(port)
        name = certificate.current().name if certificate else None
        own = Address(name or bind.host, port.getHost().port)
        self.url = self._settings.public_url or f"{'https' if certificate else 'http'}://{own}"

    def startService(self) -> None:
        super().startService()
        self._ports.append(listen_privately(self._reactor, self._socket, self._private))
        _log.info("Serving the hub at {url}", url=self.url)

    def stopService(self) -> Deferred[Any]:
        super().stopService()
        return gatherResults(
            [maybeDeferred(port.stopListening) for port in self._ports]
            + [Deferred.fromCoroutine(site.drain()) for site in (self._public, self._private)]
        )
