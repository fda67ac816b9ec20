"""`mj go` and `mj simple`: each folder's own setup and conversation."""

from attrs import asdict, evolve

from mjolnir.cli.commands.dashboard import Opening
from mjolnir.client.api import route
from mjolnir.client.shapes import Created, Resuming
from mjolnir.dashboard.desk import Desk
from mjolnir.dashboard.launching import Setup, launch, usual_setup

_GLOBAL_DEFAULT = "go default"


class Folder:
    def __init__(self, desk: Desk, opening: Opening) -> None:
        self._desk = desk
        self._opening = opening
        self._key = f"{opening.command} {opening.directory}"

    @property
    def setup(self) -> Setup:
        """What the form offers."""
        return self._saved_setup() or usual_setup(self._desk, self._opening.directory)

    async def reopen(self, tab: str) -> Created | Resuming | None:
        """Its session, resumed or made if need be. None if the person must choose a setup."""
        if self._opening.wants_form:
            return None
        session_id = self._desk.memory.get(self._key, {}).get("session_id")
        if (member := self._desk.roster.get(session_id)) is None:
            return await self.start(tab)
        if member.state == "suspended":
            return await self._desk.link.post(route("sessions", member.id, "resume"), {}, Resuming)
        return Created(session_id=member.id, turn_id=None)

    async def start(self, tab: str) -> Created | None:
        if (setup := self._saved_setup()) is None:
            return None
        created = await launch(self._desk, setup, self._desk.workspace_for(tab))
        self.remember(setup, created)
        return created

    def remember(self, setup: Setup, created: Created) -> None:
        if self._opening.command:
            kept = {"setup": asdict(setup), "session_id": created.session_id}
            self._desk.memory.put(self._key, kept)
        if self._opening.sets_default:
            self._desk.memory.put(_GLOBAL_DEFAULT, asdict(setup))

    def _saved_setup(self) -> Setup | None:
        memory, directory = self._desk.memory, self._opening.directory
        if self._opening.command == "simple":
            usual = usual_setup(self._desk, directory)
            plain = evolve(usual, target="localhost", checkout="clone", bundle="")
            return plain if plain.profile else None
        if own := memory.get(self._key):
            return Setup(**own["setup"])
        if self._opening.command and (default := memory.get(_GLOBAL_DEFAULT)):
            return evolve(Setup(**default), directory=directory, bundle="")
        return None
