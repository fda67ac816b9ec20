"""Taking a live session to another profile or target."""

from attrs import frozen

from mjolnir.model.errors import Conflict
from mjolnir.model.session import Operation
from mjolnir.sessions.environments.agents import Agents
from mjolnir.sessions.environments.provisioning import Environments
from mjolnir.sessions.lifecycle.chain import Chain, Stage, Step
from mjolnir.sessions.lifecycle.checkpoint import CheckpointSteps
from mjolnir.sessions.lifecycle.gate import GateSteps
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.resume import Resume
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.checkpoints import latest

LARGE_TRANSFER_BYTES = 10**9


@frozen
class Move:
    """On the same target only the agent changes, so installed dependencies are kept too."""

    _environments: Environments
    _agents: Agents
    _gate: GateSteps
    _saving: CheckpointSteps
    _resume: Resume
    _dismiss_helpers: Step

    @property
    def chain(self) -> Chain:
        check = self._check_destination
        depart = [
            Step("check-destination", "Checking the destination", check, self._gate.stay_open),
            *self._saving.stopped,
            Step("check-size", "Checking the size of the transfer", self._check_size),
            self._saving.extensions,
            self._dismiss_helpers,
        ]
        leave = Step("leave", "Stopping the worker", self._leave, self._environments.drop)
        stages = [Stage(depart, undone=Lifecycle.came_up), *self._resume.stages(leave)]
        return Chain(stages, done=Lifecycle.came_up)

    async def _check_destination(self, session: Session, operation: Operation) -> None:
        """Another target was checked when the move was accepted."""
        to = operation.parameters["to"]
        if operation.parameters["keep_checkout"]:
            await self._agents.check(session, to["profile_id"], to["harness_kind"])

    async def _check_size(self, session: Session, operation: Operation) -> None:
        size, parameters = latest(session).size, operation.parameters
        is_allowed = parameters["keep_checkout"] or parameters["allow_large_transfer"]
        if size >= LARGE_TRANSFER_BYTES and not is_allowed:
            raise Conflict(
                f"moving would transfer {size} bytes, which needs `allow_large_transfer`"
            )

    async def _leave(self, session: Session, operation: Operation) -> None:
        if operation.parameters["keep_checkout"]:
            await self._environments.forget_worker(session)
        else:
            await self._environments.leave(session)
