"""Where a browser signs in and out. These routes are public, and check for themselves."""

# mypy: allow-untyped-calls

from attrs import frozen
from twisted.web.http import Request

from mjolnir.web.errors import Rejection
from mjolnir.web.gates import require_honest_name, require_own_page
from mjolnir.web.routes import route
from mjolnir.web.signin.browsers import Browsers
from mjolnir.web.signin.codes import Code, Tickets
from mjolnir.web.signin.cookies import Cookies
from mjolnir.web.signin.keys import is_same


def is_sign_in(request: Request) -> bool:
    return request.path in (b"/auth/session", b"/auth/login")


@frozen
class TypedCode:
    code: str


@frozen
class Link:
    token: str


@frozen
class SignedIn:
    signed_in: bool


@frozen
class SignInResource:
    _browsers: Browsers
    _cookies: Cookies
    _code: Code
    _tickets: Tickets

    @route("GET", "/auth/session")
    def status(self, request: Request) -> SignedIn:
        require_own_page(request)
        return SignedIn(self._cookies.browser(request) is not None)

    @route("POST", "/auth/session", status=204)
    async def with_code(self, body: TypedCode, request: Request) -> None:
        require_own_page(request)
        require_honest_name(request)
        self._code.check(body.code)
        await self._sign_in(request)

    @route("GET", "/auth/login", status=303)
    async def with_link(self, query: Link, request: Request) -> None:
        if self._tickets.redeem(query.token) or is_same(query.token, self._browsers.key.link_token):
            await self._sign_in(request)
        elif self._cookies.browser(request) is None:
            message = "this link no longer works; `mj open` or `mj phone` makes another"
            raise Rejection(401, message, {"Refresh": "5; url=/"})
        request.setHeader(b"Location", b"/")

    @route("DELETE", "/auth/session", status=204)
    async def sign_out(self, request: Request) -> None:
        require_own_page(request)
        if browser := self._cookies.browser(request):
            await self._browsers.remove([browser.id], request)
        self._cookies.clear(request)

    async def _sign_in(self, request: Request) -> None:
        # A second cookie would leave the first one valid after the browser had signed out.
        if self._cookies.browser(request) is None:
            user_agent = (request.getHeader(b"User-Agent") or b"").decode(errors="replace")
            address = getattr(request.getClientAddress(), "host", "local")
            self._cookies.set(request, await self._browsers.add(user_agent, address))
