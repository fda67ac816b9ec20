"""One Pi in its RPC mode, with one conversation."""

from __future__ import annotations

import asyncio
import itertools
import json
import os
import tempfile
from collections.abc import Callable, Sequence

from mjolnir.protocol import Json
from mjolnir.protocol.frames import MAX_AGENT_LINE_BYTES, encode
from mjolnir.protocol.json_values import as_object, parse_object

PERMISSION_TITLE = "mjolnir-permission"

# Pi asks nothing by itself, and is given MCP servers only by its settings or an extension.
_EXTENSION = """
export default function (pi) {
  for (const [name, server] of Object.entries(SERVERS)) pi.registerMcpServer(name, server);
  pi.on("tool_call", async ({ toolCallId, toolName, input }, context) => {
    const call = JSON.stringify({ toolCallId, toolName, args: input });
    if (!(await context.ui.confirm(TITLE, call))) return { block: true, reason: "Not allowed." };
  });
}
"""


class PiRefused(Exception):
    pass


class PiProcess:
    def __init__(self, on_event: Callable[[Json], None]) -> None:
        self._on_event = on_event
        self._ids = itertools.count()
        self._waiting: dict[str, asyncio.Future[Json]] = {}
        self._is_stopping = False

    async def start(self, argv: Sequence[str], cwd: str, servers: list[Json]) -> None:
        configured = {
            each["name"]: {
                "command": each["command"],
                "args": each["args"],
                "env": {variable["name"]: variable["value"] for variable in each["env"]},
                "exposure": "direct",
            }
            for each in servers
        }
        constants = (
            f"const TITLE = {json.dumps(PERMISSION_TITLE)}, SERVERS = {json.dumps(configured)};"
        )
        self._extension = tempfile.NamedTemporaryFile("w", prefix="mj-", suffix=".js")  # noqa: SIM115
        print(constants, _EXTENSION, file=self._extension, flush=True)
        self._process = await asyncio.create_subprocess_exec(
            *(*argv, "--mode", "rpc", "--extension", self._extension.name),
            cwd=cwd,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            limit=MAX_AGENT_LINE_BYTES,
        )
        self._reading = asyncio.ensure_future(self._read())

    async def stop(self) -> None:
        self._is_stopping = True
        assert self._process.stdin
        self._process.stdin.close()
        await self._process.wait()
        self._extension.close()

    def send(self, record_type: str, **fields: object) -> None:
        assert self._process.stdin
        self._process.stdin.write(encode({"type": record_type, **fields}))

    async def call(self, command: str, **fields: object) -> Json:
        name = str(next(self._ids))
        self._waiting[name] = answer = asyncio.get_running_loop().create_future()
        self.send(command, id=name, **fields)
        response = await answer
        if not response.get("success"):
            raise PiRefused(response.get("error"))
        return as_object(response.get("data"))

    async def _read(self) -> None:
        assert self._process.stdout
        try:
            async for line in self._process.stdout:
                record = parse_object(line) or {}
                if record.get("type") == "response" and record.get("id") in self._waiting:
                    self._waiting.pop(record["id"]).set_result(record)
                else:
                    self._on_event(record)
        except Exception as error:
            os.write(2, f"Pi's output could not be read: {error!r}\n".encode())
        if not self._is_stopping:
            # The worker knows what to do about an agent that has died.
            os._exit(1)
