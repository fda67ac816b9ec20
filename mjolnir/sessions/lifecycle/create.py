"""The create operation: from a stored request to an agent that has its first prompt."""

from attrs import frozen

from mjolnir.model.errors import Failed
from mjolnir.model.session import Operation
from mjolnir.sessions.environments.provisioning import Environments
from mjolnir.sessions.lifecycle.chain import Chain, Stage, Step
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.start_agent import StartSteps
from mjolnir.sessions.session import Session


@frozen
class Create:
    _environments: Environments
    _starting: StartSteps

    @property
    def chain(self) -> Chain:
        environments = self._environments
        launch = [
            Step("provision", "Preparing the target", environments.reserve, environments.drop),
            Step("check-out", "Checking out the project", environments.prepare),
            self._starting.worker,
            self._starting.agent,
            Step("set-up", "Running the setup command", self._set_up),
        ]
        stages = [
            Stage(launch, undone=Lifecycle.broke, fault="startup_failed"),
            # Once a prompt may have reached the agent, the checkout may hold work.
            Stage([self._starting.settings, self._starting.first_prompt], Lifecycle.came_up),
        ]
        return Chain(stages, done=Lifecycle.came_up)

    async def _set_up(self, session: Session, operation: Operation) -> None:
        if failure := await self._starting.set_up(session, operation):
            raise Failed(failure)
