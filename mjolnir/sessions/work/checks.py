"""Running a command of the user's in a session's checkout, outside its conversation."""

from attrs import frozen

from mjolnir.config import ConfigError
from mjolnir.model.errors import Conflict
from mjolnir.protocol import Json
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.environments.confinement import Confinements
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.access import live_environment


@frozen
class Checks:
    _configuration: Configuration
    _jobs: Jobs
    _confinements: Confinements

    async def run(self, session: Session, command: str, timeout_secs: int) -> Json:
        variables = await self._variables(session.record.target_id)
        environment = live_environment(session)
        assert environment.checkout is not None
        if not session.record.phase.is_live:
            raise Conflict(f"this session is {session.snapshot.lifecycle}, so it cannot be checked")
        if session.snapshot.conversation.turn_id is not None:
            raise Conflict("a turn is running; check the session when that has ended")
        request = {
            "command": command,
            "cwd": environment.checkout["cwd"],
            "directory": environment.worker_directory(session.id),
            "environment": variables,
            "sources": environment.sources,
            "timeout_secs": timeout_secs,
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
