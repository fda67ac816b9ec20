"""Guards, which decide from a request's headers whether it may be served."""

import hmac
import re
from collections.abc import Callable
from typing import Protocol

from twisted.web.http import Request

from mjolnir.web.errors import Rejection

_LOOPBACK = rb"(?:localhost|127(?:\.[0-9]{1,3}){3}|\[::1\])(?::[0-9]{1,5})?"
_LOOPBACK_HOST = re.compile(_LOOPBACK, re.IGNORECASE)
_LOOPBACK_ORIGIN = re.compile(rb"https?://" + _LOOPBACK, re.IGNORECASE)
# Browsers resolve every name under `localhost` themselves.
_LOCAL_ORIGIN = re.compile(rb"http://(?:[a-z0-9-]+\.(?=localhost))?" + _LOOPBACK, re.IGNORECASE)


class Guard(Protocol):
    def check(self, request: Request) -> None:
        """Raise a `Refusal` to turn the request away. Its body has not arrived yet."""


class OpenGuard:
    """For a listener that only its owner can reach."""

    def check(self, request: Request) -> None:
        pass


class OriginGuard:
    """Keeps other sites' pages out. One on another local port may read, but change nothing."""

    def check(self, request: Request) -> None:
        origin = request.getHeader(b"Origin")
        site = request.getHeader(b"Sec-Fetch-Site")
        if request.method not in (b"GET", b"HEAD"):
            own = b"http://" + (request.getHeader(b"Host") or b"")
            is_allowed = origin in (None, own) and site in (None, b"none", b"same-origin")
        elif origin is not None:
            is_allowed = bool(_LOOPBACK_ORIGIN.fullmatch(origin))
        else:
            is_link = request.getHeader(b"Sec-Fetch-Dest") == b"document"
            is_allowed = site != b"cross-site" or is_link
        if not is_allowed:
            raise Rejection(403, "requests from another site's pages are refused")


class LoopbackGuard(OriginGuard):
    """For a port with no token, which a site could also reach by pointing its own name here."""

    def check(self, request: Request) -> None:
        hosts = request.requestHeaders.getRawHeaders(b"Host", [])
        if not all(map(_LOOPBACK_HOST.fullmatch, hosts)):
            raise Rejection(403, "the Host header must be localhost or a loopback address")
        super().check(request)


def require_own_page(request: Request) -> None:
    """For whatever a cookie allows. To a cookie, every port of a host is the same site."""
    origin = request.getHeader(b"Origin")
    if site := request.getHeader(b"Sec-Fetch-Site"):
        is_own = site in (b"same-origin", b"none")
    else:
        host = request.getHeader(b"Host") or b""
        is_own = origin in (
            None,
            b"https://" + host,
            None if request.isSecure() else b"http://" + host,
        )
    if not is_own:
        raise Rejection(403, "requests from another site's pages are refused")


def require_honest_name(request: Request) -> None:
    """Refuse a page that is ours only because its site has pointed its own name here."""
    origin = request.getHeader(b"Origin")
    if origin and not (origin.startswith(b"https://") or _LOCAL_ORIGIN.fullmatch(origin)):
        raise Rejection(403, "sign in over HTTPS, or at localhost or a loopback address")


class BearerGuard:
    def __init__(self, token: str) -> None:
        self._token = token.encode()

    def check(self, request: Request) -> None:
        scheme, _, token = (request.getHeader(b"Authorization") or b"").partition(b" ")
        if scheme.lower() != b"bearer":
            problem = "this request needs the API token, as 'Authorization: Bearer TOKEN'"
        elif not hmac.compare_digest(token.strip(), self._token):
            problem = "the bearer token is not this daemon's API token"
        else:
            return
        raise Rejection(401, problem, {"WWW-Authenticate": "Bearer"})


class ExceptPublic:
    """Another gate, which public requests need not pass."""

    def __init__(self, guard: Guard, is_public: Callable[[Request], bool]) -> None:
        self._guard = guard
        self._is_public = is_public

    def check(self, request: Request) -> None:
        if not self._is_public(request):
            self._guard.check(request)
