"""The restart operation: a new worker and agent, with the same checkout and conversation."""

from attrs import frozen

from mjolnir.model.session import Operation
from mjolnir.sessions.environments.agents import Agents
from mjolnir.sessions.environments.container_upgrades import ContainerUpgrades
from mjolnir.sessions.environments.workers import Workers
from mjolnir.sessions.lifecycle.chain import Chain, Stage, Step
from mjolnir.sessions.lifecycle.gate import NOT_IDLE, GateSteps
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.start_agent import StartSteps
from mjolnir.sessions.session import Session


@frozen
class Restart:
    """The worker goes too, so that a changed profile or a newer Mjolnir takes effect."""

    _agents: Agents
    _workers: Workers
    _upgrades: ContainerUpgrades
    _gate: GateSteps
    _starting: StartSteps

    @property
    def chain(self) -> Chain:
        steps = [
            Step("check-agent", "Checking the agent", self._check_agent, self._carry_on),
            self._gate.park,
            Step("stop-worker", "Stopping the worker", self._stop_worker),
            Step("replace-container", "Preparing the container", self._upgrades.replace),
            self._starting.held_worker,
            self._starting.agent,
            self._starting.hand_over,
            self._starting.open,
        ]
        return Chain([Stage(steps, undone=Lifecycle.came_up)], done=Lifecycle.came_up)

    async def _check_agent(self, session: Session, operation: Operation) -> None:
        record = session.record
        await self._agents.check(session, record.profile_id, record.harness_kind)

    async def _carry_on(self, session: Session, operation: Operation) -> None:
        await self._gate.stay_open(session, operation)
        if operation.failure != NOT_IDLE:
            await self._upgrades.give_up(session, operation)

    async def _stop_worker(self, session: Session, operation: Operation) -> None:
        await self._workers.stop(session)
        await session.commit(epoch=session.record.epoch + 1)
