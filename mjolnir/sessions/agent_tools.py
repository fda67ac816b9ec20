"""Tools that the daemon offers to agents, which reach them through their workers."""

import hashlib
from collections.abc import Awaitable, Callable, Sequence
from functools import cache
from typing import Any, get_type_hints

from attrs import frozen

from mjolnir.model import codec
from mjolnir.protocol import Json
from mjolnir.protocol.launch import ToolServerOffer
from mjolnir.sessions.session import Session
from mjolnir.web.schemas import Schemas
from mjolnir.web.structuring import structure

# Codex asks the user before each call to a tool that does not say this of itself.
_ANNOTATIONS = {"destructiveHint": False, "openWorldHint": False}


@frozen
class ToolCall:
    """`session` is whose worker it came from. Nothing that an agent sends can change that."""

    session: Session
    # The same when a new daemon is sent the call again, so effects are named after it.
    id: str
    # The session's last journal record before the call.
    ordinal: int

    @property
    def new_id(self) -> str:
        """For what the call creates, such as a session."""
        return hashlib.sha256(f"{self.session.id}:{self.id}".encode()).hexdigest()[:32]


@frozen
class Tool:
    """`async def run(call: ToolCall, arguments: AnAttrsClass)`, whose docstring the agent reads.

    It returns text, or a value to send as JSON. A `Refusal` is the agent's to read too.
    """

    name: str
    run: Callable[[ToolCall, Any], Awaitable[object]]

    def describe(self) -> Json:
        return {
            "name": self.name,
            "description": " ".join((self.run.__doc__ or "").split()),
            "inputSchema": _schema(self._arguments),
            "annotations": _ANNOTATIONS,
        }

    async def perform(self, call: ToolCall, arguments: Json) -> str:
        result = await self.run(call, structure(arguments, self._arguments))
        return result if isinstance(result, str) else codec.dumps(result)

    @property
    def _arguments(self) -> type:
        kind: type = get_type_hints(self.run)["arguments"]
        return kind


@frozen
class ToolServer:
    """Scripts reach any server through `$MJ_TOOL`. One `for_agent` is an MCP server as well."""

    name: str
    tools: Sequence[Tool]
    for_agent: bool = True

    def offer(self) -> ToolServerOffer:
        tools = [tool.describe() for tool in self.tools]
        return ToolServerOffer(name=self.name, for_agent=self.for_agent, tools=tools)


@frozen
class NoArguments:
    pass


@cache
def _schema(arguments: type) -> Any:
    """Without references or nulls, which some models' providers refuse."""
    schemas = Schemas()

    def plain(part: Any) -> Any:
        if not isinstance(part, dict):
            return part
        if "$ref" in part:
            return plain(schemas.named[part["$ref"].rpartition("/")[2]])
        if part.get("anyOf", [])[1:] == [{"type": "null"}]:
            return plain(part["anyOf"][0])
        return {key: plain(value) for key, value in part.items()}

    return plain(schemas.of(arguments, reading=True))
