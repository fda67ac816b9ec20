"""A session's state in the words that every command uses."""

from mjolnir.cli.app import SHORT_ID, is_id
from mjolnir.client.json_object import as_dict
from mjolnir.client.shapes import FleetMember, SessionView

# What needs a person comes first.
_ORDER = ("waiting", "failed", "finished", "held", "paused", "working", "starting", "ready")
_ASIDES = {"retry": "retrying", "background": "in the background"}


def urgency(status: str) -> int:
    """For sorting."""
    return _ORDER.index(status) if status in _ORDER else len(_ORDER)


def status_of(member: FleetMember) -> str:
    """A watched session has only the monitor's state."""
    return member.status or ("failed" if member.state == "error" else member.state)


def state_in_words(session: SessionView) -> str:
    """Its status, and whatever else should catch the eye."""
    queued, unsent = session.queued_prompts, session.unsent_prompts
    parts = (
        session.status,
        session.status in ("finished", "landed")
        and session.lifecycle == "suspended"
        and "suspended",
        session.state == "Disconnected" and "out of reach",
        _ASIDES.get(session.activity_state.state),
        queued and f"{queued} queued",
        unsent and f"{unsent} unsent",
        session.lost_work and "work lost",
        session.conflicts and f"conflicts with {_rivals(session)}",
    )
    return ", ".join(part for part in parts if isinstance(part, str) and part)


def _rivals(session: SessionView) -> str:
    names = [as_dict(each)["with"] for each in session.conflicts]
    shown = [name[:SHORT_ID] if len(name) == 32 and is_id(name) else name for name in names[:3]]
    return " and ".join([*shown, *([f"{len(names) - 3} more"] if names[3:] else [])])
