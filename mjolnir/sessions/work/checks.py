"""Running a command of the user's in a session's checkout, outside its conversation."""

from attrs import evolve, frozen

from mjolnir.concurrency import uninterrupted
from mjolnir.config import ConfigError
from mjolnir.model.errors import Conflict
from mjolnir.protocol import Json
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.environments.confinement import Confinements
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.environments.port_variable import with_port
from mjolnir.sessions.session import Session
from mjolnir.sessions.setup.commands import ProjectCommands
from mjolnir.sessions.work.access import live_environment
from mjolnir.store.database import Database


@frozen
class Checks:
    _configuration: Configuration
    _database: Database
    _jobs: Jobs
    _confinements: Confinements
    _commands: ProjectCommands

    async def run(self, session: Session, command: str | None, timeout_secs: int) -> Json:
        """With no command, the project's own check."""
        environment = live_environment(session)
        assert environment.checkout is not None
        if not session.record.phase.is_live:
            raise Conflict(f"this session is {session.snapshot.lifecycle}, so it cannot be checked")
        if session.snapshot.conversation.turn_id is not None:
            raise Conflict("a turn is running; check the session when that has ended")
        command = await self._commands.check_of(session, command)
        return await self._run_in(session, environment.checkout, command, timeout_secs)

    async def run_in_copy(
        self, session: Session, copy: Json, setup: str | None, command: str, seconds: int
    ) -> Json:
        """In a scratch copy, which is then removed. `is_setup` says which ended it."""
        environment = live_environment(session)
        try:
            ready = await self._run_in(session, copy, setup, seconds) if setup else None
            if ready and ready["outcome"] != "passed":
                return {**ready, "is_setup": True}
            return {**await self._run_in(session, copy, command, seconds), "is_setup": False}
        finally:
            await uninterrupted(self._jobs.run(environment, "remove", {"directory": copy["root"]}))

    async def _run_in(self, session: Session, checkout: Json, command: str, seconds: int) -> Json:
        """In the session's checkout or in a copy of it, and as confined as the session."""
        environment = live_environment(session)
        variables = await self._variables(session.record.target_id)
        request = {
            "command": command,
            "cwd": checkout["cwd"],
            "directory": environment.worker_directory(session.id),
            "environment": await with_port(self._database, session.id, variables),
            "sources": evolve(environment, checkout=checkout).sources,
            "timeout_secs": seconds,
        }
        config = self._configuration.last_good
        request = await self._confinements.confine(config, environment, None, request)
        return await self._jobs.run(environment, "check", request)

    async def _variables(self, target_id: str) -> dict[str, str]:
        """Not the profile's: those are an agent's keys, and would differ between rivals."""
        config = await self._configuration.latest_usable()
        target = config.targets.get(target_id)
        try:
            return dict(config.environment_of(target)) if target else {}
        except ConfigError as error:
            raise Conflict(str(error)) from None
