"""What this daemon is."""

from attrs import frozen

import mjolnir
from mjolnir.web.routes import route


@frozen
class Version:
    version: str


class AboutResource:
    @route("GET", "/api/v1/version")
    def version(self) -> Version:
        return Version(mjolnir.__version__)
