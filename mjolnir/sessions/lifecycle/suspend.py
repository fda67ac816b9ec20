"""The suspend operation. The checkout is removed only after its checkpoint has been verified."""

from mjolnir.sessions.environments.provisioning import Environments
from mjolnir.sessions.lifecycle.chain import Chain, Stage, Step
from mjolnir.sessions.lifecycle.checkpoint import CheckpointSteps
from mjolnir.sessions.lifecycle.machine import Lifecycle


def suspend(saving: CheckpointSteps, environments: Environments, dismiss_helpers: Step) -> Chain:
    release = Step("release", "Removing the checkout", environments.abandon, environments.leave)
    save = [*saving.stopped, saving.extensions, dismiss_helpers]
    stages = [
        Stage(save, undone=Lifecycle.came_up, fault="checkpoint_failed"),
        Stage([release], undone=Lifecycle.put_away),
    ]
    return Chain(stages, done=Lifecycle.put_away)
