"""Offering prompts and mail to a running turn, one request at a time."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from mjolnir.protocol import Json, jsonrpc
from mjolnir.protocol.json_values import as_text
from mjolnir.worker.journal.writer import Journal
from mjolnir.worker.turns.endings import end_in_doubt
from mjolnir.worker.turns.preambles import deliver

# Otherwise an agent whose turn has just ended would begin one that never gets an answer.
_ONLY_MID_TURN = {"steering": {"idleBehavior": "promptRequired"}}
_NOT_TAKEN = ("promptRequired", "failed")


class Steering:
    """The offers to one turn. Once the agent has turned one down, no more are made."""

    def __init__(
        self, journal: Journal, peer: jsonrpc.RpcPeer, turn_id: str, on_answered: Callable[[], None]
    ) -> None:
        self._journal = journal
        self._peer = peer
        self._turn_id = turn_id
        self._on_answered = on_answered
        self._closed = False
        self.pending = False

    @property
    def open(self) -> bool:
        return not self.pending and not self._closed

    def send(self, native_id: str, commands: list[Json], prompt: list[Json]) -> None:
        """Offer commands whose `steering` records are on disk."""
        self.pending = True
        params = {"sessionId": native_id, "prompt": prompt, "_meta": _ONLY_MID_TURN}
        self._peer.request("_session/steering", params, partial(self._answered, commands))

    def close(self) -> None:
        """The turn is over, and an answer would come too late."""
        self.pending, self._closed = False, True

    def _answered(self, commands: list[Json], reply: jsonrpc.Reply) -> None:
        if not self.pending:
            return
        outcome = as_text((reply.result or {}).get("outcome"))
        # An internal error may have come after the text was passed on.
        refused = reply.error is not None and reply.error.get("code") != jsonrpc.INTERNAL_ERROR
        self.pending, self._closed = False, outcome != "injected"
        for command in commands:
            command_id = command["command_id"]
            if refused or outcome in _NOT_TAKEN:
                self._journal.append({"type": "unsteered", "command_id": command_id})
            elif outcome != "injected":
                end_in_doubt(self._journal, command_id, "runtime_failure")
            elif command["kind"] == "mail":
                deliver(self._journal, command)
            else:
                self._journal.append(
                    {"type": "steered", "command_id": command_id, "into": self._turn_id}
                )
        self._on_answered()
