"""Starting, stopping and reading a project's named `run` commands in a session."""

from attrs import frozen

from mjolnir.model.errors import Conflict, NotFound
from mjolnir.sessions.environments.workers import Workers, command
from mjolnir.sessions.session import Session
from mjolnir.sessions.setup.commands import ProjectCommands, untrusted


@frozen
class RunCommands:
    _commands: ProjectCommands
    _workers: Workers

    async def start(self, session: Session, name: str) -> None:
        """One that is running already is left as it is."""
        self._require_worker(session)
        known = (await self._commands.of(session)).run
        if name not in known and await self._commands.awaits_trust(session):
            raise Conflict(untrusted(session))
        if name not in known:
            names = ", ".join(known) or "none"
            raise NotFound(f"the project has no run command {name[:80]!r} (it has: {names})")
        if name not in session.snapshot.running_commands:
            run = command({"kind": "run", "script": known[name], "purpose": name})
            await self._workers.submit(session, run)

    async def stop(self, session: Session, name: str) -> None:
        if (target := session.snapshot.running_commands.get(name)) is None:
            raise Conflict(f"the command {name[:80]!r} is not running")
        await self._workers.submit(session, command({"kind": "release", "target": target}))

    async def output(self, session: Session, name: str) -> str:
        self._require_worker(session)
        found = await self._workers.request(session, "run_output", {"name": name})
        if found["output"] is None:
            raise NotFound(f"the command {name[:80]!r} has not run since the session last started")
        return str(found["output"])

    def _require_worker(self, session: Session) -> None:
        if not session.record.phase.is_live:
            raise Conflict(f"this session is {session.record.phase.description}")
