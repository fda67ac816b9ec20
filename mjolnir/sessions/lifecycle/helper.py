"""The operations of a session that works in its parent's environment."""

from contextlib import suppress

from attrs import frozen

from mjolnir.model.errors import Refusal
from mjolnir.model.session import Operation
from mjolnir.sessions.environments.provisioning import Environments
from mjolnir.sessions.environments.workers import Workers
from mjolnir.sessions.extensions import Extensions
from mjolnir.sessions.lifecycle.chain import Chain, Stage, Step
from mjolnir.sessions.lifecycle.gate import GateSteps
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.start_agent import StartSteps
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session


@frozen
class HelperOperations:
    _registry: Registry
    _workers: Workers
    _environments: Environments
    _extensions: Extensions
    _gate: GateSteps
    _starting: StartSteps

    @property
    def chains(self) -> dict[str, Chain]:
        starting, abandon = self._starting, self._environments.abandon
        enter = Step("enter", "Joining its parent", self._nothing, abandon, undo_if_overtaken=False)
        wait = Step("await-parent", "Waiting for its parent's checkout", self._await_parent)
        join = [
            enter,
            starting.worker,
            starting.agent,
            starting.settings,
            wait,
            starting.first_prompt,
        ]
        wake = [
            enter,
            starting.held_worker,
            starting.agent,
            starting.hand_over,
            wait,
            starting.open,
        ]
        stop = Step("stop-worker", "Stopping the worker", self._stop_worker)
        dismiss = [
            Step("park", "Stopping the agent", self._end_turn),
            Step("extensions", "Closing what it has open", self._extensions.suspending),
            Step("release", "Stopping the agent", abandon),
        ]
        return {
            "join": Chain([Stage(join, Lifecycle.broke, "startup_failed")], Lifecycle.came_up),
            "wake": Chain([Stage(wake, Lifecycle.broke, "startup_failed")], Lifecycle.came_up),
            "park": Chain(
                [Stage([self._gate.hold_while_idle, stop], Lifecycle.came_up)], Lifecycle.put_away
            ),
            "dismiss": Chain([Stage(dismiss, Lifecycle.broke)], Lifecycle.put_away),
        }

    async def _nothing(self, session: Session, operation: Operation) -> None:
        """A step that is there to be undone."""

    async def _end_turn(self, session: Session, operation: Operation) -> None:
        """So that its transcript and usage are complete. Nothing else depends on it."""
        if session.snapshot.is_attached and session.snapshot.conversation.state.turn:
            with suppress(Refusal):
                await self._gate.park.do(session, operation)

    async def _await_parent(self, session: Session, operation: Operation) -> None:
        """A barrier that went up before this worker did covers it too."""
        assert session.record.parent_id is not None
        parent = await self._registry.find(session.record.parent_id)
        await parent.until(lambda now: not now.conversation.state.gates)

    async def _stop_worker(self, session: Session, operation: Operation) -> None:
        await self._workers.stop(session)
        await session.commit(epoch=session.record.epoch + 1)
