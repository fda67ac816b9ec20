"""Where a browser signs in and out. These routes are public, and check for themselves."""

# mypy: allow-untyped-calls

import re
from collections.abc import Callable

from attrs import frozen
from klein import Klein
from twisted.web.http import Request

from mjolnir.web.errors import Rejection
from mjolnir.web.guards import require_honest_name, require_own_page
from mjolnir.web.handlers import typed
from mjolnir.web.signin.browsers import Browsers
from mjolnir.web.signin.codes import Code, Tickets
from mjolnir.web.signin.cookies import Cookies, address_of, resolves_private_names, user_agent_of
from mjolnir.web.signin.keys import is_same

_SHARED_HOST = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(?P<port>:[0-9]{1,5})?")
_USED_LINK = "this link no longer works; `mj open` or `mj phone` makes another"


def is_sign_in(request: Request) -> bool:
    return request.path in (b"/auth/session", b"/auth/login")


@frozen
class Proof:
    """The six digits, or the ticket with which a link sent the browser to the page."""

    code: str = ""
    ticket: str | None = None


@frozen
class SignInLink:
    token: str


@frozen
class SignedIn:
    signed_in: bool


@frozen
class SignInResource:
    """`owns_localhost` says whether both of the addresses that `*.localhost` means reach us."""

    app = Klein()

    _browsers: Browsers
    _cookies: Cookies
    _code: Code
    _tickets: Tickets
    _owns_localhost: Callable[[], bool]

    @app.route("/auth/session", methods=["GET"])
    @typed()
    def status(self, request: Request) -> SignedIn:
        require_own_page(request)
        if browser := self._cookies.browser(request):
            self._cookies.grant(request, browser)
        return SignedIn(browser is not None)

    @app.route("/auth/session", methods=["POST"])
    @typed(status=204)
    async def with_code(self, body: Proof, request: Request) -> None:
        require_own_page(request)
        require_honest_name(request)
        if body.ticket is None:
            self._code.check(body.code)
        elif not self._tickets.redeem(body.ticket):
            raise Rejection(401, _USED_LINK)
        if link := self._private_link(request):
            request.setHeader(b"Location", link)
        else:
            await self._sign_in(request)

    @app.route("/auth/login", methods=["GET"])
    @typed(status=303)
    async def with_link(self, query: SignInLink, request: Request) -> None:
        onward = "/"
        if self._tickets.redeem(query.token) or is_same(query.token, self._browsers.key.link_token):
            if self._cookies.safe_kind(request):
                await self._sign_in(request)
            else:
                onward = self._private_link(request) or f"/?ticket={self._tickets.issue()}"
        elif self._cookies.browser(request) is None:
            if b"text/html" not in (request.getHeader(b"Accept") or b""):
                raise Rejection(401, _USED_LINK)
            onward = "/?link=used"
        request.setHeader(b"Location", onward)

    @app.route("/auth/session", methods=["DELETE"])
    @typed(status=204)
    async def sign_out(self, request: Request) -> None:
        require_own_page(request)
        if browser := self._cookies.browser(request):
            await self._browsers.remove([browser.id], request)
        self._cookies.clear(request)

    async def _sign_in(self, request: Request) -> None:
        # A second sign-in would leave the first one valid after the browser had signed out.
        browser = self._cookies.browser(request)
        if browser is None:
            browser = await self._browsers.add(user_agent_of(request), address_of(request))
        self._cookies.grant(request, browser)

    def _private_link(self, request: Request) -> str | None:
        """Where a browser on loopback signs in, if it can go there."""
        shared = _SHARED_HOST.fullmatch((request.getHeader(b"Host") or b"").decode("latin-1"))
        if (
            not shared
            or not resolves_private_names(user_agent_of(request))
            or self._cookies.safe_kind(request)
            or not self._owns_localhost()
        ):
            return None
        host = self._browsers.key.private_host + (shared["port"] or "")
        return f"http://{host}/auth/login?token={self._tickets.issue()}"
