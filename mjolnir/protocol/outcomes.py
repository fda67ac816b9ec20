"""How a turn ended, as the journal has it. The daemon reads these into `model.turns`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypedDict, cast

if TYPE_CHECKING:
    from typing import NotRequired

    from mjolnir.protocol.records import TurnEnded, TurnEnding

Unsuccessful = Literal["cancelled", "rejected", "interrupted", "failed"]
OutcomeKind = Literal["completed", "input_required", Unsuccessful]
CommandOutcome = Literal["succeeded", Unsuccessful]
EvidenceKind = Literal["completed", "rejected", "interrupted"]


class OutcomeFields(TypedDict):
    kind: OutcomeKind
    reason: NotRequired[str]  # Every unsuccessful kind has a reason and a message.
    message: NotRequired[str]
    stop_reason: NotRequired[str]


class EvidenceFields(TypedDict):
    kind: EvidenceKind
    stop_reason: NotRequired[str]
    message: NotRequired[str]


def unsuccessful(kind: Unsuccessful, reason: str, message: str) -> OutcomeFields:
    return {"kind": kind, "reason": reason, "message": message}


def unanswered(kind: Unsuccessful, reason: str, message: str) -> TurnEnding:
    """The fields of `turn_ended` for a prompt that the agent never answered."""
    evidence: EvidenceFields = {"kind": "interrupted", "message": message}
    if kind == "rejected":
        evidence["kind"] = "rejected"
    return {"outcome": unsuccessful(kind, reason, message), "evidence": evidence}


def turn_ended(command_id: str, ending: TurnEnding) -> TurnEnded:
    return cast("TurnEnded", {"type": "turn_ended", "command_id": command_id, **ending})
