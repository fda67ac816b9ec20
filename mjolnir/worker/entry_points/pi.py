"""An ACP agent that runs Pi, whose command is given in the arguments."""

from __future__ import annotations

import asyncio
import sys
import uuid
from collections.abc import Sequence

from mjolnir.protocol import Json, jsonrpc
from mjolnir.worker.pi.conversation import PiConversation
from mjolnir.worker.pi.process import PiRefused

_READ_BYTES = 2**16
_GREETING = {
    "protocolVersion": 1,
    "agentCapabilities": {
        "promptCapabilities": {"image": True},
        "sessionCapabilities": {"resume": {}, "close": {}},
    },
}


class PiAgent:
    def __init__(self, command: Sequence[str]) -> None:
        self._command = command
        self._client = jsonrpc.RpcPeer(self, _write, self.unreadable)
        self._conversations: dict[str, PiConversation] = {}
        self._answering: set[asyncio.Future[None]] = set()

    async def serve(self) -> None:
        reader = asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(reader)
        await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
        while data := await reader.read(_READ_BYTES):
            self._client.feed(data)
        for conversation in self._conversations.values():
            await conversation.close()

    def notified(self, method: str, params: Json) -> None:
        if method == "session/cancel":
            self._conversations[params["sessionId"]].cancel()

    def requested(self, request_id: jsonrpc.RequestId, method: str, params: Json) -> None:
        answering = asyncio.ensure_future(self._answer(request_id, method, params))
        self._answering.add(answering)
        answering.add_done_callback(self._answering.remove)

    def unreadable(self, problem: str) -> None:
        print(problem, file=sys.stderr)

    async def _answer(self, request_id: jsonrpc.RequestId, method: str, params: Json) -> None:
        try:
            result = await self._perform(method, params)
        except Exception as error:
            message = str(error) if isinstance(error, (PiRefused, OSError)) else repr(error)
            self._client.refuse(request_id, jsonrpc.INTERNAL_ERROR, message)
            return
        if result is None:
            self._client.refuse(request_id, jsonrpc.METHOD_NOT_FOUND, "Method not found")
        else:
            self._client.answer(request_id, result)

    async def _perform(self, method: str, params: Json) -> Json | None:
        native_id = params.get("sessionId") or str(uuid.uuid4())
        if method == "initialize":
            return _GREETING
        if method in ("session/new", "session/resume"):
            opened = PiConversation(self._client, native_id, params)
            await opened.open(self._command, is_new=method == "session/new")
            self._conversations[native_id] = opened
            return {"sessionId": native_id, "configOptions": await opened.options()}
        if method == "session/prompt":
            return await self._conversations[native_id].prompt(params["prompt"])
        if method == "session/set_config_option":
            await self._conversations[native_id].configure(params["configId"], params["value"])
            return {"configOptions": await self._conversations[native_id].options()}
        if method == "session/close":
            await self._conversations.pop(native_id).close()
            return {}
        return None


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def main() -> None:
    asyncio.run(PiAgent(sys.argv[2:]).serve())
