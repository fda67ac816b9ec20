"""A turn that has ended, and its outcome."""

from typing import Literal

from attrs import frozen

from mjolnir.model.holds import QuotaRecovery
from mjolnir.protocol import Json
from mjolnir.protocol.outcomes import EvidenceKind, OutcomeKind

WaitOutcome = Literal[
    "finished", "input_required", "error", "cancelled", "quota_limit", "timeout", "stopped"
]


@frozen
class Outcome:
    """The worker's judgement of a turn. Waits, events and the transcript all show this one."""

    kind: OutcomeKind
    reason: str | None = None
    message: str | None = None
    stop_reason: str | None = None

    @property
    def succeeded(self) -> bool:
        return self.kind in ("completed", "input_required")

    @property
    def for_wait(self) -> WaitOutcome:
        match self.kind:
            case "completed":
                return "finished"
            case "input_required" | "cancelled":
                return self.kind
        return "quota_limit" if self.reason == "quota_limit" else "error"


@frozen
class Evidence:
    """What the harness did, unjudged: `completed` says only that it returned."""

    kind: EvidenceKind
    stop_reason: str | None = None
    message: str | None = None


@frozen
class Diagnostic:
    """A provider's own account of a failure."""

    message: str
    code: str | None = None
    http_status: int | None = None
    reset_at: str | None = None


@frozen
class Turn:
    command_id: str
    accepted_ordinal: int
    completed_ordinal: int
    completed_at_ms: int
    outcome: Outcome
    evidence: Evidence
    # These three are absent from a prompt that never reached the agent.
    number: int | None = None
    turn_start_position: int | None = None
    started_at_ms: int | None = None
    usage: Json | None = None
    diagnostic: Diagnostic | None = None
    # The running prompt that this one was steered into, whose outcome it shares.
    steered_into: str | None = None
    # The turn that sends this one's request again, and answers for it.
    retried_as: int | None = None
    quota_recovery: QuotaRecovery | None = None

    @property
    def explanation(self) -> str | None:
        return self.quota_recovery.notice if self.quota_recovery else self.outcome.message

    @property
    def is_metered(self) -> bool:
        """Whether it was a request to the agent in its own right."""
        return self.number is not None and self.steered_into is None
