"""The viewer's cookie on the wire, and the gate that takes it in place of the token."""

# mypy: allow-untyped-calls

from attrs import frozen
from twisted.web.http import Request

from mjolnir.store.browsers import Browser
from mjolnir.web.errors import Rejection
from mjolnir.web.gates import Gate, require_own_page
from mjolnir.web.signin.browsers import LIFETIME_SECONDS, Browsers

_NAME = "hel_viewer_session"


class Cookies:
    def __init__(self, browsers: Browsers, instance: str | None) -> None:
        self._browsers = browsers
        # A browser keeps one cookie of a name for all the ports of a host.
        self._name = f"{_NAME}_{instance}" if instance else _NAME

    def value(self, request: Request) -> str | None:
        value = request.getCookie(self._name.encode())
        return None if value is None else value.decode("latin-1")

    def browser(self, request: Request) -> Browser | None:
        return self._browsers.find(self.value(request) or "")

    def set(self, request: Request, value: str, seconds: int = LIFETIME_SECONDS) -> None:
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

    def clear(self, request: Request) -> None:
        self.set(request, "", seconds=0)


@frozen
class CookieGate:
    """Leaves to `otherwise` a request that has no cookie, or that has a token too."""

    _cookies: Cookies
    _browsers: Browsers
    _otherwise: Gate

    def check(self, request: Request) -> None:
        cookie = self._cookies.value(request)
        authorization = request.getHeader(b"Authorization") or b""
        if cookie is None or authorization.lower().startswith(b"bearer"):
            self._otherwise.check(request)
            return
        browser = self._browsers.find(cookie)
        if browser is None:
            raise Rejection(401, "this browser is signed out", {"WWW-Authenticate": "Bearer"})
        require_own_page(request)
        self._browsers.follow(browser, request)
        if self._browsers.extend(browser):
            self._cookies.set(request, cookie)
