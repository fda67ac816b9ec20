"""A session's state in the words that every command uses."""

from mjolnir.client.shapes import SessionView

# What needs a person comes first.
_ORDER = ("waiting", "failed", "finished", "held", "paused", "working", "starting", "ready")
_ASIDES = {"retry": "retrying", "background": "in the background"}


def urgency(status: str) -> int:
    """For sorting."""
    return _ORDER.index(status) if status in _ORDER else len(_ORDER)


def state_in_words(session: SessionView) -> str:
    """Its status, and whatever else should catch the eye."""
    queued, unsent = session.queued_prompts, session.unsent_prompts
    parts = (
        session.status,
        session.status == "finished" and session.lifecycle == "suspended" and "suspended",
        session.state == "Disconnected" and "out of reach",
        _ASIDES.get(session.activity_state.state),
        queued and f"{queued} queued",
        unsent and f"{unsent} unsent",
        session.lost_work and "work lost",
    )
    return ", ".join(part for part in parts if isinstance(part, str) and part)
