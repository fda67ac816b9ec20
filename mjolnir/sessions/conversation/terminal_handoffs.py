"""Handing a session's conversation to the agent's own program in a terminal."""

import shlex

from attrs import frozen

from mjolnir.harnesses import HARNESSES
from mjolnir.harnesses.storage import is_plain_name
from mjolnir.model.errors import Conflict
from mjolnir.sessions.configuration import Configuration, enabled
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.lifecycle.gate import require_top_level
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.session import Session
from mjolnir.shapes.lifecycle import NativeCommand


@frozen
class Handoffs:
    _configuration: Configuration
    _jobs: Jobs
    _runner: Runner
    _user_home: str

    async def hand_off(self, session: Session) -> NativeCommand:
        """Two agents must not write one conversation, so the session's own stops first."""
        require_top_level(session)
        if not session.record.phase.is_live:
            advice = "; resume it first" if session.snapshot.lifecycle == "suspended" else ""
            raise Conflict(f"this session is {session.record.phase.description}{advice}")
        if not self._jobs.is_here(session.environment):
            raise Conflict(
                f"this session runs on {session.record.target_id}; move it to localhost first"
            )
        native = await self._command(session)
        if not session.snapshot.is_in_terminal:
            await (await self._runner.side_operation(session, "handoff")).outcome()
        return native

    async def _command(self, session: Session) -> NativeCommand:
        config = await self._configuration.latest_usable()
        profile = enabled("profile", session.record.profile_id, config.profiles)
        harness, state = HARNESSES[session.record.harness_kind], session.snapshot.conversation.state
        if harness.native_command is None or harness.resume_argument is None:
            raise Conflict(f"no command is known that continues a conversation of {harness.title}")
        if not state.prompted or state.borrowed or not is_plain_name(state.native_id):
            raise Conflict("this session has no conversation to continue")
        assert session.environment.checkout is not None
        directory = session.environment.checkout["cwd"]
        environment = harness.home_environment(profile.home, {"HOME": self._user_home})
        command = (harness.native_command, harness.resume_argument, str(state.native_id))
        words = [f"{name}={shlex.quote(value)}" for name, value in environment.items()]
        line = f"cd {shlex.quote(directory)} && {' '.join([*words, shlex.join(command)])}"
        return NativeCommand(directory, environment, command, line, tuple(profile.environment))
