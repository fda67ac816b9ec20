"""Bringing a session back from its checkpoint when its checkout, container or pod is lost."""

from functools import partial

from mjolnir.model.errors import Failed
from mjolnir.model.session import LostWork, Operation
from mjolnir.protocol import Json
from mjolnir.sessions.environments.provisioning import Environments
from mjolnir.sessions.lifecycle.chain import Chain, Stage, Step
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.resume import Resume
from mjolnir.sessions.session import Session


def rescue(environments: Environments, resume: Resume, dismiss_helpers: Step) -> Chain:
    find = Step("find-checkpoint", "Finding the checkpoint", _require_checkpoint, environments.drop)
    leave = Step("leave", "Letting go of what was lost", environments.drop, environments.drop)
    report = Step("report", "Reporting the loss", partial(_report_loss, environments))
    stages = [
        Stage([dismiss_helpers, find], undone=Lifecycle.broke, fault="runtime_unavailable"),
        *resume.stages(leave),
        Stage([report], undone=Lifecycle.came_up, fault="runtime_unavailable"),
    ]
    return Chain(stages, done=Lifecycle.came_up)


def rescue_plan(session: Session) -> Json:
    """The same site again. Queued prompts go on only if the work that they follow is all there."""
    now = session.snapshot
    return {
        "from": {},
        "to": {},
        "site": session.environment.site,
        "queue": "discard" if now.has_unsaved_turns else "start",
        "why": now.relay_detail,
    }


async def _require_checkpoint(session: Session, operation: Operation) -> None:
    if session.record.checkpoint is None:
        raise Failed(f"its files were lost before any checkpoint: {operation.parameters['why']}")
    # Whichever operation brings it back then tells of the loss.
    await session.commit(lost_work=LostWork(operation.parameters["why"]))


async def _report_loss(environments: Environments, session: Session, operation: Operation) -> None:
    """Coming back without some of the work is not a success."""
    environments.follow(session)
    if operation.parameters["queue"] == "discard":
        raise Failed(
            session.snapshot.lost_work or f"its files were lost: {operation.parameters['why']}"
        )
