"""`mj go` and `mj simple`: each folder's own setup and conversation."""

from attrs import asdict, evolve, frozen

from mjolnir.client.api import route
from mjolnir.dashboard.desk import Desk
from mjolnir.dashboard.launching import Setup, launch, usual_setup
from mjolnir.protocol import Json

_GLOBAL_DEFAULT = "go default"


@frozen(kw_only=True)
class Opening:
    """How the dashboard was asked for. `command` is `go`, `simple` or empty."""

    directory: str
    command: str = ""
    workspace_id: str | None = None
    wants_form: bool = False
    sets_default: bool = False


class Folder:
    def __init__(self, desk: Desk, opening: Opening) -> None:
        self._desk = desk
        self._opening = opening
        self._key = f"{opening.command} {opening.directory}"

    @property
    def setup(self) -> Setup:
        """What the form offers."""
        return self._saved_setup() or usual_setup(self._desk, self._opening.directory)

    async def reopen(self, tab: str) -> Json | None:
        """Its session, resumed or made if need be. None if the person must choose a setup."""
        if self._opening.wants_form:
            return None
        session_id = self._desk.memory.get(self._key, {}).get("session_id")
        if (member := self._desk.roster.get(session_id)) is None:
            return await self.start(tab)
        if member.state == "suspended":
            resumed: Json = await self._desk.link.post(route("sessions", member.id, "resume"))
            return resumed
        return {"session_id": member.id}

    async def start(self, tab: str) -> Json | None:
        if (setup := self._saved_setup()) is None:
            return None
        created = await launch(self._desk, setup, self._desk.workspace_for(tab))
        self.remember(setup, created)
        return created

    def remember(self, setup: Setup, created: Json) -> None:
        if self._opening.command:
            kept = {"setup": asdict(setup), "session_id": created["session_id"]}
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
