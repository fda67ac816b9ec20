"""The durable facts that `/events` streams."""

from typing import Literal

from attrs import frozen

from mjolnir.protocol import Json
from mjolnir.protocol.outcomes import CommandOutcome

EventType = Literal[
    "turn_started",
    "turn_ended",
    "command_ended",
    "session_fault",
    "input_required",
    "input_resolved",
    "held",
]


@frozen
class NewEvent:
    type: EventType
    at_ms: int
    data: Json


@frozen
class StoredEvent:
    """An event with its place in the daemon's one sequence, encoded once for every reader."""

    seq: int
    session_id: str
    workspace_id: str
    type: str
    json: bytes


@frozen
class EventFilter:
    session_id: str | None = None
    workspace_id: str | None = None

    def admits(self, session_id: str, workspace_id: str) -> bool:
        return self.session_id in (None, session_id) and self.workspace_id in (None, workspace_id)


def command_ended(
    at_ms: int,
    owner: Literal["worker", "daemon"],
    command_id: str,
    kind: str,
    outcome: CommandOutcome,
    reason: str | None = None,
    message: str | None = None,
    related: list[str] | None = None,
) -> NewEvent:
    data: Json = {
        "owner": owner,
        "command_id": command_id,
        "command_kind": kind,
        "outcome": outcome,
    }
    cause = {} if outcome == "succeeded" else {"reason": reason, "message": message}
    correlation = {"related_command_ids": related} if related else {}
    return NewEvent("command_ended", at_ms, {**data, **cause, **correlation})


def session_fault(at_ms: int, reason: str, message: str, command_id: str | None = None) -> NewEvent:
    data = {"reason": reason, "message": message, "command_id": command_id}
    return NewEvent("session_fault", at_ms, data)
