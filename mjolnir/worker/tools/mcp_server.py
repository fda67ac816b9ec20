"""MCP on a socket. Tools are listed from the launch, so an agent can start without a daemon."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import cast

from mjolnir.protocol import Json, jsonrpc
from mjolnir.protocol.json_values import as_object, as_text
from mjolnir.protocol.launch import ToolServerOffer
from mjolnir.worker.tools.calls import ToolCalls

_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")


class McpServer(asyncio.Protocol):
    def __init__(self, offer: ToolServerOffer, calls: ToolCalls) -> None:
        self._offer = offer
        self._calls = calls
        self._peer = jsonrpc.RpcPeer(self, self._write, log=lambda noise: None)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._peer.feed(data)

    def pause_writing(self) -> None:
        self._transport.pause_reading()

    def resume_writing(self) -> None:
        self._transport.resume_reading()

    def requested(self, request_id: jsonrpc.RequestId, method: str, params: Json) -> None:
        if method == "initialize":
            self._peer.answer(request_id, self._greeting(params.get("protocolVersion")))
        elif method == "ping":
            self._peer.answer(request_id, {})
        elif method == "tools/list":
            self._peer.answer(request_id, {"tools": self._offer["tools"]})
        elif method == "tools/call":
            tool, arguments = as_text(params.get("name")) or "", as_object(params.get("arguments"))
            self._calls.make(self._offer, tool, arguments, partial(self._reply, request_id))
        else:
            self._peer.refuse(request_id, jsonrpc.METHOD_NOT_FOUND, "Method not found")

    def notified(self, method: str, params: Json) -> None:
        """Not even a cancellation matters: the daemon may have acted already."""

    def unreadable(self, problem: str) -> None:
        self._transport.close()

    def _greeting(self, wanted: object) -> Json:
        return {
            "protocolVersion": wanted if wanted in _VERSIONS else _VERSIONS[-1],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": self._offer["name"], "version": "1"},
        }

    def _reply(self, request_id: jsonrpc.RequestId, text: str, failed: bool) -> None:
        content = [{"type": "text", "text": text}]
        self._peer.answer(request_id, {"content": content, "isError": failed})

    def _write(self, data: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(data)
