"""Removing a session and everything of it. Nothing here can be undone."""

from mjolnir.sessions.checkpoints import Checkpoints
from mjolnir.sessions.environments import Environments
from mjolnir.sessions.extensions import Extensions
from mjolnir.sessions.lifecycle.chain import Chain, Stage, Step
from mjolnir.sessions.lifecycle.machine import Lifecycle


def destroy(
    environments: Environments,
    checkpoints: Checkpoints,
    extensions: Extensions,
    destroy_helpers: Step,
) -> Chain:
    steps = [
        Step("extensions", "Finishing its business", extensions.destroying),
        destroy_helpers,
        Step("release", "Stopping the agent and removing its checkout", environments.abandon),
        Step("remove-archives", "Removing the recovery copy", checkpoints.remove),
    ]
    return Chain([Stage(steps, undone=Lifecycle.broke)], done=Lifecycle.vanished)
