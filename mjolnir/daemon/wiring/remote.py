"""Wiring for what lets a browser or another machine in: sign-in, and the tailnet."""

# mypy: allow-untyped-calls

import os
from collections.abc import Awaitable, Callable

from attrs import frozen
from twisted.internet.defer import DeferredLock

from mjolnir.api.control.browsers import BrowsersResource, TailnetResource
from mjolnir.daemon.listening.control import ControlListeners
from mjolnir.daemon.listening.tailnet import TailnetService
from mjolnir.daemon.listening.tailscale import Tailscale
from mjolnir.daemon.listening.token import load_token, replace_token
from mjolnir.daemon.wiring.part import Part
from mjolnir.model.errors import Failed
from mjolnir.sessions.foundation import Foundation
from mjolnir.viewer.signin import SignInResource, is_sign_in
from mjolnir.web.guards import ExceptPublic, Guard
from mjolnir.web.signin.browsers import Browsers
from mjolnir.web.signin.codes import Code, Tickets
from mjolnir.web.signin.cookies import CookieGuard, Cookies
from mjolnir.web.signin.keys import SigningKey


@frozen
class RemotePart(Part):
    cookies: Cookies
    tailnet: TailnetService
    listeners: ControlListeners
    # What else must end when every browser is signed out.
    on_revoke_all: list[Callable[[], Awaitable[None]]]


def wire_remote(foundation: Foundation, listeners: ControlListeners) -> RemotePart:
    reactor, locations = foundation.reactor, foundation.locations
    key_file = os.path.join(locations.data_dir, "phone-cookie-key")
    browsers = Browsers(reactor, foundation.database)
    cookies = Cookies(browsers, locations.instance)
    code, tickets = Code(reactor), Tickets(reactor)
    replacing = DeferredLock()
    on_revoke_all: list[Callable[[], Awaitable[None]]] = []

    def admit_browsers(bearer: Guard) -> Guard:
        browsers.open(SigningKey(load_token(key_file)))
        return ExceptPublic(CookieGuard(cookies, browsers, bearer), is_sign_in)

    async def replace_key() -> SigningKey:
        for revoke in on_revoke_all:
            await revoke()
        return await replacing.run(foundation.in_thread, _replace_key, key_file)

    listeners.widen_guard = admit_browsers
    tailscale = Tailscale(reactor, foundation.in_thread, foundation.environ)
    tailnet = TailnetService(reactor, tailscale, listeners)
    return RemotePart(
        cookies,
        tailnet,
        listeners,
        on_revoke_all,
        control=[
            BrowsersResource(listeners, browsers, code, tickets, replace_key),
            TailnetResource(tailnet),
        ],
        pages=[SignInResource(browsers, cookies, code, tickets, lambda: listeners.owns_localhost)],
        services=[tailnet],
    )


def _replace_key(path: str) -> SigningKey:
    try:
        return SigningKey(replace_token(path))
    except OSError as error:
        raise Failed(f"nobody was signed out: {path} cannot be written: {error.strerror}") from None
