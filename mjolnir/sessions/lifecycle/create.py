"""The create operation: from a stored request to an agent that has its first prompt."""

from attrs import frozen

from mjolnir.sessions.environments.provisioning import Environments
from mjolnir.sessions.lifecycle.chain import Chain, Stage, Step
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.set_up import SetupSteps
from mjolnir.sessions.lifecycle.start_agent import StartSteps


@frozen
class Create:
    _environments: Environments
    _starting: StartSteps
    _setup: SetupSteps

    @property
    def chain(self) -> Chain:
        environments = self._environments
        launch = [
            self._setup.read,
            Step("provision", "Preparing the target", environments.reserve, environments.drop),
            Step("check-out", "Checking out the project", environments.prepare),
            self._starting.worker,
            self._setup.begin,
            self._starting.agent,
            self._setup.finish,
        ]
        stages = [
            Stage(launch, undone=Lifecycle.broke, fault="startup_failed"),
            # Once a prompt may have reached the agent, the checkout may hold work.
            Stage([self._starting.settings, self._starting.first_prompt], Lifecycle.came_up),
            self._setup.verdict,
        ]
        return Chain(stages, done=Lifecycle.came_up)
