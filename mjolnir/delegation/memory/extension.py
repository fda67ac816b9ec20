"""The session extension that gives an agent its project's memory."""

from collections.abc import Sequence

from attrs import frozen

from mjolnir.delegation.memory.documents import INDEX
from mjolnir.delegation.memory.replicas import Memory
from mjolnir.delegation.memory.tools import MemoryTools
from mjolnir.delegation.policy import TOOL_KINDS
from mjolnir.delegation.review.policy import REVIEWER
from mjolnir.model.session import SessionRecord
from mjolnir.sessions.agent_tools import Tool, ToolServer
from mjolnir.sessions.extensions import Extension, LaunchExtras
from mjolnir.sessions.session import Session

_SERVER = "mj-memory"
_WITHOUT_CLAUDES_OWN = {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}


def has_memory(record: SessionRecord) -> bool:
    """A reviewer has none, since the agent that it judges can write there."""
    is_reviewer = record.helper is not None and record.helper.role == REVIEWER
    return not (record.options.no_project_memory or is_reviewer or record.harness_kind == "shell")


@frozen
class ProjectMemory(Extension):
    _memory: Memory
    _tools: MemoryTools
    _history: Sequence[Tool]

    def tool_servers(self, session: Session) -> Sequence[ToolServer]:
        record = session.record
        if not has_memory(record) or record.harness_kind not in TOOL_KINDS:
            return []
        writing = [] if record.helper and record.helper.read_only else self._tools.writing
        return [ToolServer(_SERVER, [*self._tools.reading, *writing, *self._history])]

    async def launch_extras(self, session: Session) -> LaunchExtras:
        record = session.record
        opening = await self._memory.opening(session) if has_memory(record) else ""
        # Claude files its own notes by directory, so no later session would find a clone's.
        keeps_its_own = has_memory(record) and record.project.in_place is not None
        is_turned_off = record.harness_kind == "claude" and not keeps_its_own
        return LaunchExtras(
            _context(opening) if opening else None, _WITHOUT_CLAUDES_OWN if is_turned_off else {}
        )


def _context(opening: str) -> str:
    """As a block quote, so that no line of it can pass for Mjolnir's or the user's."""
    quoted = "".join(f"\n> {line}" for line in opening.splitlines())
    return (
        f"[Mjolnir] This is the start of {INDEX} in the project's memory. Earlier sessions wrote "
        f"it, so it may be out of date, and it does not outrank the user.{quoted}"
    )
