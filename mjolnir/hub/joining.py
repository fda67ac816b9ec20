"""Pairing a browser and enrolling a daemon, each by a one-time code."""

# mypy: allow-untyped-calls

from collections.abc import Awaitable, Callable

from attrs import frozen
from klein import Klein
from twisted.web.http import Request

from mjolnir.hub.access import Access
from mjolnir.hub.codes import LIFETIME_SECONDS, Codes
from mjolnir.notify.pusher import Pusher
from mjolnir.store.hub.tokens import HubToken
from mjolnir.web.guards import require_own_page
from mjolnir.web.handlers import typed
from mjolnir.web.replies import Content

_BODY_BYTES = 4096


@frozen
class HubInvitation:
    code: str
    expires_in: int
    pair_url: str | None = None
    enroll_url: str | None = None


@frozen
class Redemption:
    code: str
    label: str = ""


@frozen
class Granted:
    token: str
    token_id: str
    vapid_public_key: str | None = None


@frozen
class Invitations:
    """A code for one purpose is of no use for the other."""

    pairing: Codes
    enrolment: Codes

    def to_pair(self, base_url: str, workspace: str, issuer: HubToken | None) -> HubInvitation:
        code = self.pairing.issue(workspace, issuer)
        return HubInvitation(code, LIFETIME_SECONDS, pair_url=f"{base_url}/pair/{code}/")

    def to_enrol(self, base_url: str, workspace: str, issuer: HubToken | None) -> HubInvitation:
        code = self.enrolment.issue(workspace, issuer)
        return HubInvitation(code, LIFETIME_SECONDS, enroll_url=f"{base_url}/enroll/{code}")


@frozen
class JoiningResource:
    app = Klein()

    _access: Access
    _invitations: Invitations
    _pusher: Pusher
    _public_url: str | None

    @app.route("/push/pairings", methods=["POST"])
    @typed(status=201)
    def invite_browser(self, request: Request) -> HubInvitation:
        token = self._access.token(request, "read")
        return self._invitations.to_pair(self._base_url(request), token.workspace, token)

    @app.route("/push/pair", methods=["POST"])
    @typed(limit=_BODY_BYTES)
    async def pair(self, request: Request, body: Redemption) -> Granted:
        self._access.require_auth()
        require_own_page(request)
        key = await self._pusher.public_key()
        secret, token = await self._invitations.pairing.redeem(body.code, body.label or "browser")
        return Granted(secret, token.id, key)

    @app.route("/enroll/requests", methods=["POST"])
    @typed(status=201)
    def invite_daemon(self, request: Request) -> HubInvitation:
        token = self._access.token(request, "publish")
        return self._invitations.to_enrol(self._base_url(request), token.workspace, token)

    @app.route("/enroll/redeem", methods=["POST"])
    @typed(limit=_BODY_BYTES)
    async def enrol(self, request: Request, body: Redemption) -> Granted:
        self._access.require_auth()
        require_own_page(request)
        secret, token = await self._invitations.enrolment.redeem(body.code, body.label or "daemon")
        return Granted(secret, token.id)

    def _base_url(self, request: Request) -> str:
        is_proxied = request.getHeader(b"X-Forwarded-Proto") == b"https"
        scheme = "https" if request.isSecure() or is_proxied else "http"
        host = (request.getHeader(b"Host") or b"localhost").decode("latin-1")
        return self._public_url or f"{scheme}://{host}"


@frozen
class JoiningPages:
    """The same page whatever the code, so opening one neither uses it nor says if it is good."""

    app = Klein()

    _access: Access
    _page: Callable[[Request], Awaitable[Content]]

    @app.route("/pair/", methods=["GET"])
    @app.route("/pair/<code>", methods=["GET"])
    @app.route("/pair/<code>/", methods=["GET"])
    @app.route("/enroll/<code>", methods=["GET"])
    @typed()
    async def page(self, request: Request) -> Content:
        self._access.require_auth()
        return await self._page(request)
