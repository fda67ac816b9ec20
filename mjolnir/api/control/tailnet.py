"""Whether the control API is served on the tailnet."""

from typing import Literal, Protocol

from attrs import frozen
from klein import Klein

from mjolnir.api.control.prompts import NoFields
from mjolnir.web.handlers import typed


@frozen
class TailnetStatus:
    """`problem` is why it is not serving or, if it is, why its certificate was not renewed."""

    state: Literal["checking", "serving", "unavailable", "off"]
    url: str | None = None
    problem: str | None = None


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
