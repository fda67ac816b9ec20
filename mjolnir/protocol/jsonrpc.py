"""JSON-RPC with an agent, one message a line. Everything is handled in the order it arrives."""

from __future__ import annotations

import asyncio
import itertools
import traceback
from collections.abc import Callable
from typing import NamedTuple, Protocol, Union

from mjolnir.protocol import Json
from mjolnir.protocol.frames import MAX_AGENT_LINE_BYTES, encode
from mjolnir.protocol.json_values import as_object, parse_object
from mjolnir.protocol.lines import LineSplitter

METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
REQUEST_CANCELLED = -32800

RequestId = Union[str, int, float]


class Reply(NamedTuple):
    """Exactly one is not None. A result that is null, or not an object, is empty."""

    result: Json | None
    error: Json | None


class Handler(Protocol):
    def notified(self, method: str, params: Json) -> None: ...

    def requested(self, request_id: RequestId, method: str, params: Json) -> None: ...

    def unreadable(self, problem: str) -> None:
        """A message was lost, which may have been one that somebody waits for."""


class RpcPeer:
    def __init__(
        self, handler: Handler, write: Callable[[bytes], None], log: Callable[[str], None]
    ) -> None:
        self._handler = handler
        self._write = write
        self._log = log
        self._splitter = LineSplitter(MAX_AGENT_LINE_BYTES)
        self._ids = itertools.count(1)
        self._waiting: dict[RequestId, Callable[[Reply], None]] = {}

    def request(self, method: str, params: Json, on_reply: Callable[[Reply], None]) -> None:
        """`on_reply` runs before the next line is handled, which a future cannot promise."""
        request_id = next(self._ids)
        self._waiting[request_id] = on_reply
        self._send(id=request_id, method=method, params=params)

    def call(self, method: str, params: Json) -> asyncio.Future[Reply]:
        future: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self.request(method, params, lambda r: None if future.done() else future.set_result(r))
        return future

    def notify(self, method: str, params: Json) -> None:
        self._send(method=method, params=params)

    def answer(self, request_id: RequestId, result: Json) -> None:
        self._send(id=request_id, result=result)

    def refuse(self, request_id: RequestId, code: int, message: str) -> None:
        self._send(id=request_id, error={"code": code, "message": message})

    def feed(self, data: bytes) -> None:
        noise = []
        for line in self._splitter.feed(data):
            if line is None:
                self._handler.unreadable(f"a line of more than {MAX_AGENT_LINE_BYTES} bytes")
            elif not self._handle(line) and line.strip():
                noise.append(line.decode(errors="replace"))
        if noise:
            self._log("\n".join(noise))

    def _handle(self, line: bytes) -> bool:
        message = parse_object(line)
        try:
            return message is not None and self._route(message)
        except Exception:
            # No message, however odd, is worth the whole session.
            self._log(traceback.format_exc())
            self._handler.unreadable("a message that could not be understood")
            return False

    def _route(self, message: Json) -> bool:
        method, request_id = message.get("method"), message.get("id")
        if not isinstance(request_id, (str, int, float)):
            request_id = None
        if isinstance(method, str):
            params = as_object(message.get("params"))
            if request_id is None:
                self._handler.notified(method, params)
            else:
                self._handler.requested(request_id, method, params)
            return True
        # A log line in JSON can have an id too.
        if request_id not in self._waiting or not message.keys() & {"result", "error"}:
            return False
        assert request_id is not None
        error = message.get("error")
        if error is None:
            reply = Reply(as_object(message.get("result")), None)
        else:
            reply = Reply(None, as_object(error) or {"message": str(error)})
        self._waiting.pop(request_id)(reply)
        return True

    def _send(self, **message: object) -> None:
        self._write(encode({"jsonrpc": "2.0", **message}))
