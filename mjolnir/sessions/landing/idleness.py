"""Waiting until a session's work can be taken: it is live, and between turns."""

from mjolnir.model.errors import Conflict
from mjolnir.model.session import Phase
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.lifecycle.requests import Destination, LifecycleRequests
from mjolnir.sessions.session import Session


async def until_idle(session: Session, lifecycle: LifecycleRequests) -> None:
    """A suspended one is resumed. One whose budget is spent counts as idle."""
    if session.record.phase is Phase.SUSPENDED:
        await lifecycle.resume(session, Destination())
    await session.until(_is_settled)
    if not (record := session.record).phase.is_live:
        raise Conflict(record.error or f"the session was {record.phase.description}")


def _is_settled(session: Snapshot) -> bool:
    """Background tasks do not count, since one may be a server. A quota's hold will pass."""
    phase, state = session.record.phase, session.conversation.state
    if not phase.is_live:
        return not (phase.is_starting or phase is Phase.SUSPENDING)
    is_spent = session.stalled_by is not None and session.stalled_by.reason == "budget"
    is_busy = state.turn or state.queue or session.quota_recovery
    return session.is_attached and (is_spent or not is_busy)
