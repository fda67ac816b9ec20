"""The viewer's cookie and page key, and the guard that takes them in place of the token.

A browser sends a cookie to every port of a host, an agent's development server included. So a
browser gets a cookie only at a name that no such server shares, or one that works only from the
browser's own machine. Where neither is possible, the page key alone signs it in.
"""

# mypy: allow-untyped-calls

import re
from ipaddress import ip_address

from attrs import frozen
from twisted.web.http import Request

from mjolnir.store.browsers import Browser
from mjolnir.web.errors import Rejection
from mjolnir.web.guards import Guard, require_own_page
from mjolnir.web.signin.browsers import LIFETIME_SECONDS, Browsers
from mjolnir.web.signin.keys import Credential

COOKIE_NAME = "hel_viewer_session"

# A page can add no header to a WebSocket, so there it offers its key as a subprotocol.
_OFFERED_KEY = re.compile(rb"\bkey\.([\w.]+)")
_SAFARI = re.compile(r"Version/[0-9.]{1,12} Safari/")
_PROXY_HEADERS = (b"Forwarded", b"X-Forwarded-For", b"X-Forwarded-Proto")


def address_of(request: Request) -> str:
    return getattr(request.getClientAddress(), "host", "local")


def user_agent_of(request: Request) -> str:
    return (request.getHeader(b"User-Agent") or b"").decode(errors="replace")


def resolves_private_names(user_agent: str) -> bool:
    """Before macOS 26, Safari cannot resolve a name under `localhost`."""
    return not _SAFARI.search(user_agent)


def _bearer_of(request: Request) -> bytes | None:
    scheme, _, token = (request.getHeader(b"Authorization") or b"").partition(b" ")
    if scheme.lower() == b"bearer":
        return token
    offered = _OFFERED_KEY.search(request.getHeader(b"Sec-WebSocket-Protocol") or b"")
    return offered[1] if offered else None


class Cookies:
    def __init__(self, browsers: Browsers, instance: str | None) -> None:
        self._browsers = browsers
        # A browser keeps one cookie of a name for all the ports of a host.
        self._name = f"{COOKIE_NAME}_{instance}" if instance else COOKIE_NAME

    def value(self, request: Request) -> str | None:
        value = request.getCookie(self._name.encode())
        return None if value is None else value.decode("latin-1")

    def browser(self, request: Request) -> Browser | None:
        return self.by_page_key(request) or self.by_cookie(request)

    def by_page_key(self, request: Request) -> Browser | None:
        key = _bearer_of(request) or b""
        return self._browsers.find(Credential.PAGE_KEY, key.decode("latin-1"))

    def by_cookie(self, request: Request) -> Browser | None:
        cookie = self.value(request) or ""
        bound = self._browsers.find(Credential.BOUND_COOKIE, cookie)
        if bound and bound.address == address_of(request) and _is_from_afar(request):
            return bound
        return self._browsers.find(Credential.COOKIE, cookie)

    def safe_kind(self, request: Request) -> Credential | None:
        """The cookie that is of no use to any other server that it would be sent to."""
        host = (request.getHeader(b"Host") or b"").partition(b":")[0]
        is_browser = user_agent_of(request).startswith("Mozilla/") or request.getHeader(
            b"Sec-Fetch-Site"
        )
        if not is_browser or host == self._browsers.key.private_host.encode():
            return Credential.COOKIE
        return Credential.BOUND_COOKIE if _is_from_afar(request) else None

    def grant(self, request: Request, browser: Browser) -> None:
        key = self._browsers.key
        request.setHeader(b"Mj-Page-Key", key.sign(Credential.PAGE_KEY, browser.id))
        if kind := self.safe_kind(request):
            self._set(request, key.sign(kind, browser.id), LIFETIME_SECONDS)

    def clear(self, request: Request) -> None:
        self._set(request, "", seconds=0)

    def _set(self, request: Request, value: str, seconds: int) -> None:
        is_https = request.isSecure() or request.getHeader(b"X-Forwarded-Proto") == b"https"
        request.addCookie(
            self._name,
            value,
            path="/",
            max_age=str(seconds),
            secure=is_https,
            httpOnly=True,
            sameSite="strict",
        )


def _is_from_afar(request: Request) -> bool:
    """Whether the client's address is its own, and no process of this machine's could have it."""
    client = address_of(request)
    if client == "local" or any(map(request.getHeader, _PROXY_HEADERS)):
        return False
    return client != request.getHost().host and not ip_address(client).is_loopback


@frozen
class CookieGuard:
    """Leaves to `otherwise` a request that has no cookie, or a token that is no page key."""

    _cookies: Cookies
    _browsers: Browsers
    _otherwise: Guard

    def check(self, request: Request) -> None:
        has_token = _bearer_of(request) is not None
        browser = (
            self._cookies.by_page_key(request) if has_token else self._cookies.by_cookie(request)
        )
        if browser is None:
            if has_token or self._cookies.value(request) is None:
                self._otherwise.check(request)
                return
            raise Rejection(401, "this browser is signed out", {"WWW-Authenticate": "Bearer"})
        require_own_page(request)
        self._browsers.follow(browser, request)
        if self._browsers.extend(browser, address_of(request)):
            self._cookies.grant(request, browser)
