"""Calls to the daemon's tools. Each waits here until some daemon answers it."""

from __future__ import annotations

import os
from collections.abc import Callable

from mjolnir.protocol import Json
from mjolnir.protocol.frames import ToolCall, encode
from mjolnir.protocol.launch import ToolServerOffer
from mjolnir.worker.journal.writer import Journal

MAX_OPEN_CALLS = 64
MAX_ARGUMENT_BYTES = 4 * 2**20
# For a server that only scripts use, which may carry a push.
MAX_SCRIPT_ARGUMENT_BYTES = 48 * 2**20

# Takes the text, and whether it is that of a failure.
Reply = Callable[[str, bool], None]


class ToolCalls:
    """The open tool calls. One outlasts its caller's timeout, so a repeat joins it."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._replies: dict[str, list[Reply]] = {}
        self.open: dict[str, ToolCall] = {}
        self.on_call: Callable[[ToolCall], None] = lambda call: None

    def make(self, offer: ToolServerOffer, tool: str, arguments: Json, reply: Reply) -> None:
        server = offer["name"]
        limit = MAX_ARGUMENT_BYTES if offer["for_agent"] else MAX_SCRIPT_ARGUMENT_BYTES
        for call in self.open.values():
            if (call["server"], call["tool"], call["arguments"]) == (server, tool, arguments):
                self._replies[call["id"]].append(reply)
                return
        if len(self.open) >= MAX_OPEN_CALLS:
            reply(f"{MAX_OPEN_CALLS} calls are waiting for Mjolnir already.", True)
        elif len(encode(arguments)) > limit:
            reply(f"The arguments are longer than {limit} bytes.", True)
        else:
            ordinal = self._journal.state.ordinal
            call = ToolCall(
                id=os.urandom(16).hex(),
                server=server,
                tool=tool,
                arguments=arguments,
                ordinal=ordinal,
            )
            self.open[call["id"]], self._replies[call["id"]] = call, [reply]
            self.on_call(call)

    def answer(self, call_id: str, text: str, failed: bool) -> None:
        if self.open.pop(call_id, None):
            for reply in self._replies.pop(call_id):
                reply(text, failed)
