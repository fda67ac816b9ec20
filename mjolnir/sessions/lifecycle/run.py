"""One accepted operation, and what is reported when it ends."""

from functools import partial
from uuid import uuid4

from attrs import Factory, define
from twisted.internet.defer import Deferred

from mjolnir.concurrency import Signal
from mjolnir.model.errors import Conflict, Refusal
from mjolnir.model.events import NewEvent, command_ended, session_fault
from mjolnir.model.session import Operation
from mjolnir.protocol import Json
from mjolnir.sessions.lifecycle.chain import Chain, Step


class Postponed(Conflict):
    """The session is too busy for this just now. Nothing is wrong."""


class Cancelled(Conflict):
    """The operation was stopped on purpose."""

    def __init__(self, message: str, reason: str = "requested_cancellation") -> None:
        super().__init__(message)
        self.reason = reason


def new_operation(kind: str, parameters: Json | None = None) -> Operation:
    return Operation(f"{kind}-{uuid4().hex}", kind, parameters or {})


@define(eq=False)
class Run:
    """It goes on whether or not anybody waits for it."""

    operation: Operation
    # The Deferred chain of its steps, while it is going forwards.
    forwards: Deferred[None] | None = None
    # The step that it last set out on, which may not be in the store yet.
    taking: Step | None = None
    # An undoing that would be of no use to an operation that overtakes this one.
    waking: Deferred[None] | None = None
    cancelled: Cancelled | None = None
    # A later operation now decides where the session ends up.
    overtaken: bool = False
    error: Refusal | None = None
    is_over: bool = False
    _ended: Signal = Factory(Signal)

    async def outcome(self) -> Json:
        """Its parameters, with whatever its steps added."""
        await self._ended.until(lambda: self.is_over)
        if self.error is not None:
            raise self.error
        return self.operation.parameters

    def cancel(self, why: Cancelled) -> None:
        """Cancel the step that is under way, and undo its stage."""
        self.cancelled = self.cancelled or why
        if self.forwards is not None and (self.taking is None or self.taking.cancellable):
            self.forwards.cancel()

    def overtake(self, kind: str) -> None:
        self.overtaken = True
        self.cancel(Cancelled(f"the {self.operation.kind} gave way to a {kind}"))
        if self.waking is not None:
            self.waking.cancel()

    def needs_undoing(self, step: Step) -> bool:
        return step.undo_if_overtaken or not self.overtaken

    def leaves_error(self, chain: Chain) -> bool:
        may_refuse = chain.stage_of(self.operation.step).may_refuse
        harmless = Conflict if may_refuse else Postponed
        return not (self.error is None or isinstance(self.error, harmless))

    def end(self) -> None:
        self.is_over = True
        self._ended.notify()

    def events(self, chain: Chain, at_ms: int) -> list[NewEvent]:
        operation, error = self.operation, self.error
        related = [each] if (each := operation.parameters.get("gate")) else None
        ended = partial(
            command_ended, at_ms, "daemon", operation.id, operation.kind, related=related
        )
        fault = chain.stage_of(operation.step).fault
        match error:
            case None:
                return [ended("succeeded")]
            case Cancelled():
                return [ended("cancelled", error.reason, str(error))]
            case Postponed():
                reason = "checkpoint_deferred" if fault == "checkpoint_failed" else None
                return [ended("rejected", reason or "admission_rejected", str(error))]
        faults = (
            []
            if chain.is_side_operation or not self.leaves_error(chain)
            else [session_fault(at_ms, fault, str(error), operation.id)]
        )
        return [ended("failed", fault, str(error)), *faults]
