"""The `mj-agents` tools. Agents read these docstrings."""

from typing import Any

from attrs import Attribute, field, frozen

from mjolnir.concurrency import InThread
from mjolnir.delegation.next_step import status
from mjolnir.delegation.policy import SUBAGENT
from mjolnir.delegation.prompts import HANDBACK_CHARACTERS
from mjolnir.delegation.report_directories import report_directory
from mjolnir.delegation.reports import Reports
from mjolnir.delegation.subagent_supervisor import role_of
from mjolnir.delegation.subagents import Subagents, SubagentTask
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.model.options import TaskType
from mjolnir.model.session import MAX_TITLE_LENGTH
from mjolnir.protocol import Json
from mjolnir.sessions.agent_tools import NoArguments, Tool, ToolCall
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.access import WorkAccess
from mjolnir.shapes.annotations import keywords

SERVER = "mj-agents"

_TEXT_CHARACTERS = 2**18
_PAGE_BYTES = 40_000


def text_of_at_most(longest: int) -> Any:
    @keywords(minLength=1, maxLength=longest)
    def check(arguments: object, field: "Attribute[Any]", text: str | None) -> None:
        if text is not None and (not text.strip() or "\0" in text):
            raise Invalid(f"`{field.name}` cannot be empty, or hold a NUL")
        if text is not None and len(text) > longest:
            raise Invalid(f"`{field.name}` has {len(text)} characters, and the limit is {longest}")

    return check


@frozen
class SpawnRequest:
    task_name: str = field(validator=text_of_at_most(MAX_TITLE_LENGTH))
    instructions: str = field(validator=text_of_at_most(_TEXT_CHARACTERS))
    task_type: TaskType = "straightforward"
    working_directory: str | None = field(default=None, validator=text_of_at_most(1024))

    @property
    def task(self) -> SubagentTask:
        return SubagentTask(
            self.task_name, self.instructions, self.task_type, self.working_directory
        )


@frozen
class ToChild:
    session_id: str
    text: str = field(validator=text_of_at_most(_TEXT_CHARACTERS))


@frozen
class ToParent:
    text: str = field(validator=text_of_at_most(HANDBACK_CHARACTERS))


@frozen
class Closing:
    session_id: str


@frozen
class Fetching:
    path: str = field(validator=text_of_at_most(3072))
    list: bool = False
    offset: int = 0


@frozen
class OracleQuestion:
    question: str = field(validator=text_of_at_most(_TEXT_CHARACTERS))


@frozen
class Handback:
    report: str = field(validator=text_of_at_most(HANDBACK_CHARACTERS))


@frozen
class AgentTools:
    _subagents: Subagents
    _reports: Reports
    _work: WorkAccess
    _in_thread: InThread

    def of(self, session: Session) -> list[Tool]:
        options, fetch = session.record.options, Tool("fetch", self.fetch)
        if role_of(session) == SUBAGENT:
            return [Tool("handback", self.handback), fetch, Tool("send_message", self.tell_parent)]
        delegating = [
            Tool("spawn", self.spawn),
            Tool("list_agents", self.list_agents),
            Tool("send_message", self.tell_child),
            Tool("close", self.close),
            fetch,
        ]
        asking = [Tool("ask_oracle", self.ask_oracle)] if options.oracle else []
        return [*(delegating if options.subagents.mode == "mjolnir" else ()), *asking]

    async def spawn(self, call: ToolCall, arguments: SpawnRequest) -> Json:
        """Start a sub-agent in your checkout. It knows only its instructions. The task type is
        straightforward when the method is clear, and subtle, on a stronger model, when it takes
        judgement. This returns at once, and the report comes later as a message that wakes you."""
        return _described(await self._subagents.spawn(call.session, arguments.task, call.new_id))

    async def list_agents(self, call: ToolCall, arguments: NoArguments) -> Json:
        """List your sub-agents. Do not poll: each one's report is sent to you."""
        return {"subagents": [_described(each) for each in await self._subagents.of(call.session)]}

    async def tell_child(self, call: ToolCall, arguments: ToChild) -> str:
        """Send more to one of your sub-agents, named by its id or its task's name. One that has
        handed back starts again with all that it knew, and reports again."""
        child = await self._subagents.find(call.session, arguments.session_id)
        await self._subagents.tell(call, child, arguments.text)
        return "Sent."

    async def close(self, call: ToolCall, arguments: Closing) -> str:
        """Stop a sub-agent for good. Its changes to the checkout stay. One that has handed back
        costs nothing, and need not be closed."""
        await self._subagents.close(await self._subagents.find(call.session, arguments.session_id))
        return "Closed."

    async def fetch(self, call: ToolCall, arguments: Fetching) -> str:
        """Read a text file in the checkout, a report directory or the temporary directory, from a
        byte offset. With `list`, list a directory instead."""
        file, found = await self._work.fetch(call.session, arguments.path, arguments.list)
        with file:
            if found["kind"] == "zip":
                raise Conflict(f"{arguments.path} is a directory; set `list` to see what it holds")
            start = min(max(arguments.offset, 0), found["bytes"])
            file.seek(start)
            page = await self._in_thread(file.read, _PAGE_BYTES)
        end = start + len(page)
        more = f"\n[It has {found['bytes']} bytes. Go on with offset {end}.]"
        return page.decode(errors="replace") + (more if end < found["bytes"] else "")

    async def ask_oracle(self, call: ToolCall, arguments: OracleQuestion) -> str:
        """Ask a read-only advisor that can read your checkout, and remembers your earlier
        questions. This returns at once, and the answer comes later as a message that wakes you."""
        await self._subagents.ask_oracle(call, arguments.question)
        return "Asked. The answer will come as a message."

    async def handback(self, call: ToolCall, arguments: Handback) -> str:
        """Send your report to your parent, and then end your turn. Say what you did, how you
        checked it, and what is left. Put longer detail in files in your report directory."""
        await self._reports.hand_back(call, arguments.report)
        return "Your parent has the report. End your turn now."

    async def tell_parent(self, call: ToolCall, arguments: ToParent) -> str:
        """Tell your parent something that cannot wait for your handback."""
        await self._subagents.tell_parent(call, arguments.text)
        return "Sent."


def _described(child: Session) -> Json:
    assert child.record.helper is not None
    described = {
        "session_id": child.id,
        "task_name": child.record.title,
        "task_type": child.record.helper.task_type,
        "status": status(child.snapshot),
    }
    if child.snapshot.environment is None:
        return described
    return {**described, "report_directory": report_directory(child)}
