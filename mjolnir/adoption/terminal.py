"""Keeping a session that was handed to a terminal from being taken back too soon."""

import os

from attrs import frozen

from mjolnir.adoption.candidates import AGENTS
from mjolnir.concurrency import InThread
from mjolnir.harnesses import HARNESSES
from mjolnir.model.errors import Conflict
from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.watching.processes import SystemProcesses
from mjolnir.sessions.extensions import Extension
from mjolnir.sessions.session import Session


@frozen
class TerminalGuard(Extension):
    """Or two agents would write one conversation, or one would lose its checkout as it works."""

    _in_thread: InThread
    _user_home: str
    _ancestor: int | None

    async def require_unused(self, session: Session) -> None:
        kind, environment = session.record.harness_kind, session.snapshot.environment
        if not (session.snapshot.is_in_terminal and environment and environment.checkout):
            return
        if pid := await self._in_thread(self._agent_in, kind, environment.checkout["cwd"]):
            raise Conflict(
                f"{HARNESSES[kind].title} is still running in this session's checkout, as process "
                f"{pid}. Quit it first",
                "still_running",
            )

    def _agent_in(self, kind: str, directory: str) -> int | None:
        processes = SystemProcesses(self._user_home, self._ancestor)
        inside = os.path.join(os.path.realpath(directory), "")
        for each in processes.scan([ADAPTERS[AGENTS[kind]]], with_environment=False):
            if not each.is_managed and each.cwd and os.path.join(each.cwd, "").startswith(inside):
                return each.pid
        return None
