"""Routes that give the daemon's version, and the agents that it knows."""

from collections.abc import Iterable, Sequence

from attrs import frozen
from klein import Klein

import mjolnir
from mjolnir.monitor.adapters.base import Adapter
from mjolnir.monitor.icons import icon_svg
from mjolnir.web.handlers import typed


@frozen
class Version:
    version: str


@frozen
class Branding:
    name: str
    display_name: str
    icon_svg_light: str
    icon_svg_dark: str


@frozen
class AboutResource:
    app = Klein()

    _adapters: Sequence[Adapter]

    @app.route("/api/v1/version", methods=["GET"])
    @typed()
    def version(self) -> Version:
        return Version(mjolnir.__version__)

    @app.route("/api/v1/agents", methods=["GET"])
    @typed()
    def agents(self) -> list[Branding]:
        return brandings(self._adapters)


def brandings(adapters: Iterable[Adapter]) -> list[Branding]:
    return [
        Branding(a.name, a.display_name, icon_svg(a.name, "light"), icon_svg(a.name, "dark"))
        for a in adapters
    ]
