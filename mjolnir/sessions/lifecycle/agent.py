"""Waiting for a new worker's agent."""

from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.model.errors import Failed
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.session import Session

# The worker has shorter deadlines of its own. This one is for a worker that never reports.
_START_SECONDS = 600


async def await_agent(clock: IReactorTime, session: Session) -> None:
    try:
        await within(_START_SECONDS, clock, session.until(_has_reported))
    except TimeoutError:
        why = session.snapshot.relay_detail or "its worker said nothing of it"
        raise Failed(f"the agent did not start within {_START_SECONDS} s: {why}") from None
    state = session.snapshot.conversation.state
    if state.agent == "failed":
        raise Failed(state.agent_error or "the agent could not be started")


def _has_reported(session: Snapshot) -> bool:
    state = session.conversation.state
    is_current = session.is_attached and state.epoch == session.record.epoch
    return is_current and state.agent in ("ready", "failed")
