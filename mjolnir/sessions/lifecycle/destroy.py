"""Removing a session and everything of it. Nothing here can be undone."""

from twisted.internet.interfaces import IReactorTime
from twisted.logger import Logger

from mjolnir.concurrency import within
from mjolnir.model.errors import Refusal
from mjolnir.model.session import Operation
from mjolnir.sessions.environments.provisioning import Environments
from mjolnir.sessions.extensions import Extensions
from mjolnir.sessions.lifecycle.chain import Chain, Stage, Step
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.checkpoints import Checkpoints

# Longer than a worker takes to be stopped.
_ABANDON_SECONDS = 15

_log = Logger()


def destroy(
    environments: Environments,
    checkpoints: Checkpoints,
    extensions: Extensions,
    destroy_helpers: Step,
) -> Chain:
    steps = [
        Step("extensions", "Closing what it has open", extensions.destroying),
        destroy_helpers,
        Step("release", "Stopping the agent and removing its checkout", environments.abandon),
        Step("remove-archives", "Removing the recovery copy", checkpoints.remove),
    ]
    return Chain([Stage(steps, undone=Lifecycle.broke)], done=Lifecycle.vanished)


def abandon(
    clock: IReactorTime,
    environments: Environments,
    checkpoints: Checkpoints,
    extensions: Extensions,
    abandon_helpers: Step,
) -> Chain:
    """As `destroy`, but what cannot be removed from a target soon is left there."""

    async def release(session: Session, operation: Operation) -> None:
        try:
            await within(_ABANDON_SECONDS, clock, environments.abandon(session))
        except (Refusal, TimeoutError) as error:
            _log.warn("Something of {id} was left behind: {error!r}", id=session.id, error=error)
            await environments.disown(session)

    steps = [
        Step("extensions", "Closing what it has open", extensions.destroying),
        abandon_helpers,
        Step("release", "Removing what can be reached", release),
        Step("remove-archives", "Removing the recovery copy", checkpoints.remove),
    ]
    return Chain([Stage(steps, undone=Lifecycle.broke)], done=Lifecycle.vanished)
