"""Taking a backup."""

from typing import Annotated

from attrs import frozen
from klein import Klein

from mjolnir.api.control.prompts import NoFields
from mjolnir.sessions.upkeep.backups import Backups
from mjolnir.web.contract import Media
from mjolnir.web.handlers import typed
from mjolnir.web.replies import Download

_ZIP = "application/zip"


@frozen
class BackupsResource:
    app = Klein()

    _backups: Backups

    @app.route("/backup", methods=["POST"])
    @typed()
    async def backup(self, body: NoFields) -> Annotated[Download, Media(_ZIP)]:
        """Checkpoint every idle session, and get all sessions as one file for `mj restore`.

        Its `manifest.json` lists, under `shortfalls`, the work that it lacks.
        """
        return Download(await self._backups.make(), _ZIP)
