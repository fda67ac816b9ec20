"""Saving a recovery copy. Suspend, move and export share these steps."""

from contextlib import suppress

from attrs import evolve

from mjolnir.model import codec
from mjolnir.model.errors import Refusal
from mjolnir.model.session import Checkpoint, Operation
from mjolnir.protocol import Json
from mjolnir.protocol.checkouts import IgnoredRules
from mjolnir.sessions.environments.workers import Workers
from mjolnir.sessions.extensions import Extensions
from mjolnir.sessions.lifecycle.chain import Chain, Step
from mjolnir.sessions.lifecycle.gate import GateSteps
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.checkpoints import Checkpoints
from mjolnir.sessions.work.turn_history import TurnHistory


class CheckpointSteps:
    """A session with no checkout has nothing newer than its last checkpoint, so each step skips."""

    def __init__(
        self,
        checkpoints: Checkpoints,
        gate: GateSteps,
        workers: Workers,
        extensions: Extensions,
        history: TurnHistory,
    ) -> None:
        self._checkpoints = checkpoints
        self._gate = gate
        self._workers = workers
        self._history = history
        capture = Step("capture", "Saving the work", self._capture, undo=checkpoints.sweep)
        fetch = Step("fetch-history", "Saving the project's history", self._fetch_history)
        verify = Step("verify", "Verifying the saved copy", self._verify)
        trim = Step("trim", "Trimming the journal", self._trim)
        self.stopped = [gate.park, gate.pause_helpers, capture, fetch, verify]
        # For a session that has never had a worker.
        self.unguarded = [evolve(capture, do=self._capture_unguarded), fetch, verify]
        self.extensions = Step("extensions", "Closing what it has open", extensions.suspending)
        barrier = gate.barrier("begin_checkpoint", lambda session: session.checkpoint_obstacle)
        self.live = [barrier, capture, gate.lower, fetch, verify, trim]

    @property
    def chain(self) -> Chain:
        return Chain.side_operation(self.live, fault="checkpoint_failed")

    async def _capture(self, session: Session, operation: Operation) -> Json | None:
        if session.snapshot.environment is None:
            return None
        await self._history.settled(session)
        captured = await self._capture_unguarded(session, operation)
        self._gate.require_unbroken(session, operation)
        return captured

    async def _capture_unguarded(self, session: Session, operation: Operation) -> Json:
        checkpoint = await self._checkpoints.capture(
            session, operation.id, _ignored(session, operation)
        )
        return {"checkpoint": codec.to_json(checkpoint)}

    async def _fetch_history(self, session: Session, operation: Operation) -> None:
        if checkpoint := _captured(operation):
            await self._checkpoints.fetch_history(session, checkpoint)

    async def _verify(self, session: Session, operation: Operation) -> None:
        if checkpoint := _captured(operation):
            await self._checkpoints.accept(session, checkpoint)

    async def _trim(self, session: Session, operation: Operation) -> None:
        if checkpoint := _captured(operation):
            # The next checkpoint will trim what this one could not.
            with suppress(Refusal):
                await self._workers.request(session, "trim", {"through": checkpoint.frontier})


def _ignored(session: Session, operation: Operation) -> IgnoredRules | None:
    """A directory that is used in place keeps its ignored files, so only a copy needs them."""
    exclude = operation.parameters.get("exclude") or []
    if (session.environment.checkout or {})["managed"]:
        return IgnoredRules(exclude=exclude, whole=operation.kind in ("suspend", "move"))
    is_copied = operation.kind == "move" or operation.parameters.get("for_fork")
    return IgnoredRules(exclude=exclude) if is_copied else None


def _captured(operation: Operation) -> Checkpoint | None:
    captured = operation.parameters.get("checkpoint")
    return codec.from_json(captured, Checkpoint) if captured else None
