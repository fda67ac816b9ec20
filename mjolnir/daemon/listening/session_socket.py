"""The socket on which `mj` reaches the daemon from inside a session."""

# mypy: allow-untyped-calls

import os
from typing import Any

from twisted.application.service import Service
from twisted.internet.defer import Deferred, gatherResults, maybeDeferred

from mjolnir.api.control.session_guard import SessionGuard
from mjolnir.daemon.listening.control import HEADERS
from mjolnir.daemon.listening.token import load_token
from mjolnir.sessions.environments.credentials import SessionCredentials
from mjolnir.sessions.foundation import Foundation
from mjolnir.sessions.service import Sessions
from mjolnir.web.ports import listen_privately
from mjolnir.web.routes import RouteTable
from mjolnir.web.site import Site


def wire_session_socket(
    foundation: Foundation, sessions: Sessions, table: RouteTable
) -> "SessionSocket":
    locations, reactor = foundation.locations, foundation.reactor
    key = load_token(os.path.join(locations.data_dir, "session-key"))
    credentials = SessionCredentials(key, foundation.configuration, locations, foundation.environ)
    sessions.extensions.add(credentials)
    site = Site(reactor, table, SessionGuard(credentials.owner), HEADERS)
    return SessionSocket(reactor, locations.session_socket, site)


class SessionSocket(Service):
    def __init__(self, reactor: Any, path: str, site: Site) -> None:
        self._reactor = reactor
        self._path = path
        self._site = site

    def startService(self) -> None:
        super().startService()
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        self._port = listen_privately(self._reactor, self._path, self._site)

    def stopService(self) -> Deferred[Any]:
        super().stopService()
        closing = maybeDeferred(self._port.stopListening)
        return gatherResults([closing, Deferred.fromCoroutine(self._site.drain())])
