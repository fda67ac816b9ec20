"""Wiring for GitHub."""

from collections.abc import Mapping
from functools import partial

from attrs import define, frozen

from mjolnir.api.control.github import GitHubResource
from mjolnir.concurrency import InThread
from mjolnir.daemon.wiring.part import Part
from mjolnir.forges.api import Api, ApiResponse, Send
from mjolnir.github.app import AppTokens
from mjolnir.github.broker import Broker
from mjolnir.github.credentials import Credentials
from mjolnir.github.poller import Poller
from mjolnir.github.subscribers import Subscribers
from mjolnir.github.tokens import GitHubTokens
from mjolnir.github.watcher import GitHubWatcher
from mjolnir.sessions.foundation import Foundation
from mjolnir.sessions.service import Sessions
from mjolnir.targets.machine import LocalMachine
from mjolnir.web.outgoing import Outgoing


@frozen
class GitHubPart(Part):
    api: Api
    tokens: GitHubTokens


def wire_github(foundation: Foundation, sessions: Sessions) -> GitHubPart:
    reactor, in_thread, database = foundation.reactor, foundation.in_thread, foundation.database
    configuration, environ = foundation.configuration, foundation.environ
    send = _LazyHttps(Outgoing(reactor, environ), in_thread)
    api = Api(reactor, send)
    app = AppTokens(reactor, in_thread, api)
    tokens = GitHubTokens(reactor, in_thread, LocalMachine(reactor, environ), environ, app)
    sessions.extensions.add(Credentials(configuration, tokens, Broker(reactor, send)))
    watcher = GitHubWatcher(
        reactor,
        configuration,
        sessions.feed,
        sessions.registry,
        Poller(database, api, tokens, sessions.conversation.mail),
        partial(Subscribers, reactor, database, sessions.environments.jobs),
    )
    return GitHubPart(api, tokens, control=[GitHubResource(configuration, app)], services=[watcher])


@define
class _LazyHttps:
    """treq is slow to import, and most daemons never ask a forge for anything."""

    _outgoing: Outgoing
    _in_thread: InThread
    _send: Send | None = None

    async def __call__(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None
    ) -> ApiResponse:
        if self._send is None:
            loaded = await self._in_thread(self._load)
            self._send = loaded
        return await self._send(method, url, headers, body)

    def _load(self) -> Send:
        from mjolnir.forges.http import Https

        return Https(self._outgoing)
