"""`mj go` and `mj simple`: each folder's own setup and conversation."""

from attrs import asdict, evolve

from mjolnir.cli.commands.dashboard import Opening
from mjolnir.client.api import route
from mjolnir.client.shapes import Created, Resuming
from mjolnir.dashboard.data import DashboardData
from mjolnir.dashboard.new_session import Setup, launch, usual_setup

_GLOBAL_DEFAULT = "go default"


class Folder:
    def __init__(self, data: DashboardData, opening: Opening) -> None:
        self._data = data
        self._opening = opening
        self._key = f"{opening.command} {opening.directory}"

    @property
    def setup(self) -> Setup:
        """What the form offers."""
        return self._saved_setup() or usual_setup(self._data, self._opening.directory)

    async def reopen(self, tab: str) -> Created | Resuming | None:
        """Its session, resumed or made if need be. None if the person must choose a setup."""
        if self._opening.wants_form:
            return None
        session_id = self._data.saved.get(self._key, {}).get("session_id")
        if (member := self._data.index.get(session_id)) is None:
            return await self.start(tab)
        if member.state == "suspended":
            return await self._data.client.post(
                route("sessions", member.id, "resume"), {}, Resuming
            )
        return Created(session_id=member.id, turn_id=None)

    async def start(self, tab: str) -> Created | None:
        if (setup := self._saved_setup()) is None:
            return None
        created = await launch(self._data, setup, self._data.workspace_for(tab))
        self.remember(setup, created)
        return created

    def remember(self, setup: Setup, created: Created) -> None:
        if self._opening.command:
            kept = {"setup": asdict(setup), "session_id": created.session_id}
            self._data.saved.put(self._key, kept)
        if self._opening.sets_default:
            self._data.saved.put(_GLOBAL_DEFAULT, asdict(setup))

    def _saved_setup(self) -> Setup | None:
        saved, directory = self._data.saved, self._opening.directory
        if self._opening.command == "simple":
            usual = usual_setup(self._data, directory)
            plain = evolve(usual, target="localhost", checkout="clone", bundle="")
            return plain if plain.profile else None
        if own := saved.get(self._key):
            return Setup(**own["setup"])
        if self._opening.command and (default := saved.get(_GLOBAL_DEFAULT)):
            return evolve(Setup(**default), directory=directory, bundle="")
        return None
