"""Reading from a session how a lifecycle operation is going."""

from collections.abc import Iterator

from mjolnir.client.shapes import SessionView

_FIRST_PAUSE_SECONDS = 0.02
_LONGEST_PAUSE_SECONDS = 0.25


def is_changing(session: SessionView) -> bool:
    return session.lifecycle in ("starting", "suspending")


def shortfall(session: SessionView, operation: str, lifecycle: str) -> str | None:
    """Why a session that has come to rest is not where the operation was to take it."""
    if session.lifecycle == lifecycle and not session.error:
        return None
    reason = session.error or "another request overtook it"
    return f"the {operation} failed, and the session is {session.lifecycle}: {reason}"


def pauses() -> Iterator[float]:
    """How long to leave between looks: a quick operation is seen quickly, a slow one cheaply."""
    pause = _FIRST_PAUSE_SECONDS
    while True:
        yield pause
        pause = min(pause * 1.25, _LONGEST_PAUSE_SECONDS)
