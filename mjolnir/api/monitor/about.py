"""What this daemon is, and which agents it knows."""

from collections.abc import Sequence

from attrs import frozen

import mjolnir
from mjolnir.monitor.adapters.base import Adapter
from mjolnir.monitor.icons import icon_svg
from mjolnir.web.routes import route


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
    _adapters: Sequence[Adapter]

    @route("GET", "/api/v1/version")
    def version(self) -> Version:
        return Version(mjolnir.__version__)

    @route("GET", "/api/v1/agents")
    def agents(self) -> list[Branding]:
        return [
            Branding(a.name, a.display_name, icon_svg(a.name, "light"), icon_svg(a.name, "dark"))
            for a in self._adapters
        ]
