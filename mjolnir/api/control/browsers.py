"""Routes that sign browsers in to the viewer and out, and serve it on the tailnet."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from attrs import frozen
from klein import Klein
from twisted.web.http import Request

from mjolnir.api.control.views import timestamp
from mjolnir.concurrency import uninterrupted
from mjolnir.model.errors import Conflict, NotFound
from mjolnir.shapes.daemon import BrowserList, BrowserView, Invitation, TailnetStatus, Ticket
from mjolnir.shapes.sessions import NoFields
from mjolnir.web.handlers import typed
from mjolnir.web.signin.browsers import Browsers
from mjolnir.web.signin.codes import TICKET_SECONDS, Code, Tickets
from mjolnir.web.signin.keys import SigningKey


class Addresses(Protocol):
    problem: str | None

    @property
    def browser_url(self) -> str | None: ...

    @property
    def remote_url(self) -> str | None: ...


@frozen
class BrowsersResource:
    app = Klein()

    _addresses: Addresses
    _browsers: Browsers
    _code: Code
    _tickets: Tickets
    _replace_key: Callable[[], Awaitable[SigningKey]]

    @app.route("/sign-in", methods=["GET"])
    @typed()
    def invitation(self) -> Invitation:
        """Give the viewer's address, its six-digit code, and the link that its QR code holds."""
        remote = self._addresses.remote_url
        url = remote or self._url()
        link = url + _login_path(self._browsers.key.link_token)
        return Invitation(url, bool(remote), self._code.digits, self._code.locked_seconds, link)

    @app.route("/sign-in/tickets", methods=["POST"])
    @typed(status=201)
    def ticket(self, body: NoFields) -> Ticket:
        """Make a link that signs one browser in, within two minutes."""
        url, path = self._url(), _login_path(self._tickets.issue())
        return Ticket(url + path, path, TICKET_SECONDS)

    @app.route("/browsers", methods=["GET"])
    @typed()
    def browsers(self) -> BrowserList:
        """List the browsers that are signed in to the viewer."""
        return BrowserList(
            tuple(
                BrowserView(
                    each.id,
                    each.user_agent,
                    each.address,
                    timestamp(each.signed_in_at),
                    timestamp(each.expires_at),
                )
                for each in self._browsers.all()
            )
        )

    @app.route("/browsers/<browser_id>", methods=["DELETE"])
    @typed(status=204)
    async def revoke(self, browser_id: str, request: Request) -> None:
        """Sign one browser out, and end its streams."""
        if all(each.id != browser_id for each in self._browsers.all()):
            raise NotFound(f"no browser with the id {browser_id!r} is signed in")
        await self._browsers.remove([browser_id], request)

    @app.route("/browsers", methods=["DELETE"])
    @typed(status=204)
    async def revoke_all(self, request: Request) -> None:
        """Sign every browser out, and replace the code and the link."""
        await uninterrupted(self._start_afresh(request))

    async def _start_afresh(self, request: Request) -> None:
        key = await self._replace_key()
        signed_in = {each.id for each in self._browsers.all()}
        self._browsers.key = key
        self._code.renew()
        self._tickets.withdraw_all()
        await self._browsers.remove(signed_in, request)

    def _url(self) -> str:
        if (url := self._addresses.browser_url) is None:
            why = self._addresses.problem or "set enabled = true under [phone], and restart"
            raise Conflict(f"the viewer is not being served: {why}")
        return url


def _login_path(token: str) -> str:
    return f"/auth/login?token={token}"


class Tailnet(Protocol):
    status: TailnetStatus

    async def check(self) -> None: ...


@frozen
class TailnetResource:
    app = Klein()

    _tailnet: Tailnet

    @app.route("/tailnet", methods=["GET"])
    @typed()
    def status(self) -> TailnetStatus:
        """Give the address on the tailnet, or say why there is none."""
        return self._tailnet.status

    @app.route("/tailnet/check", methods=["POST"])
    @typed()
    async def check(self, body: NoFields) -> TailnetStatus:
        """Ask Tailscale again now. A first certificate can take a minute."""
        await self._tailnet.check()
        return self._tailnet.status
