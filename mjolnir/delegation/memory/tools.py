"""The `mj-memory` tools. Agents read these docstrings."""

from attrs import frozen

from mjolnir.delegation.memory.documents import document_name, plain
from mjolnir.delegation.memory.replicas import Memory
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.sessions.agent_tools import NoArguments, Tool, ToolCall

# Claude cuts off a tool's answer at 25,000 tokens.
_PAGE_CHARACTERS = 40_000


@frozen
class ReadRequest:
    path: str
    offset: int = 0


@frozen
class WriteRequest:
    path: str
    text: str


@frozen
class EditRequest:
    path: str
    old: str
    new: str


@frozen
class DeleteRequest:
    path: str


@frozen
class MemoryTools:
    _memory: Memory

    @property
    def reading(self) -> list[Tool]:
        return [Tool("list_memory", self.sizes), Tool("read_memory", self.read)]

    @property
    def writing(self) -> list[Tool]:
        return [
            Tool("write_memory", self.write),
            Tool("edit_memory", self.edit),
            Tool("delete_memory", self.delete),
        ]

    async def sizes(self, call: ToolCall, arguments: NoArguments) -> dict[str, int]:
        """List the documents in this project's memory, with their sizes in bytes."""
        return await self._memory.sizes(call.session)

    async def read(self, call: ToolCall, arguments: ReadRequest) -> str:
        """Read a document in this project's memory, from a character offset."""
        if (start := arguments.offset) < 0:
            raise Invalid("`offset` cannot be negative")
        text = await self._memory.read(call.session, document_name(arguments.path), start == 0)
        end = start + _PAGE_CHARACTERS
        more = f"\n[There is more. Go on with offset {end}.]" if end < len(text) else ""
        return text[start:end] + more

    async def write(self, call: ToolCall, arguments: WriteRequest) -> str:
        """Save a whole document in this project's memory, which outlasts your checkout and is
        shared with every session of the project. Keep what a later session would need and could
        not learn from the code: the user's preferences, decisions, traps. Never keep a secret.
        New sessions are shown the first 200 lines of MEMORY.md, so make that a short index of the
        others. Read a document before you replace it."""
        name = document_name(arguments.path)
        return await self._memory.write(call, name, lambda _: arguments.text)

    async def edit(self, call: ToolCall, arguments: EditRequest) -> str:
        """In a document of this project's memory that you have read, replace `old`, which must
        occur once, with `new`. With an empty `old`, add `new` at the end."""

        def rewrite(text: str) -> str:
            if not arguments.old:
                return text + plain(arguments.new)
            if (count := text.count(arguments.old)) != 1:
                raise Conflict(f"`old` occurs {count} times in what you last read, and not once")
            return text.replace(arguments.old, arguments.new)

        return await self._memory.write(call, document_name(arguments.path), rewrite)

    async def delete(self, call: ToolCall, arguments: DeleteRequest) -> str:
        """Delete a document of this project's memory that you have read."""
        return await self._memory.delete(call, document_name(arguments.path))
