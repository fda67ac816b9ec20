"""The landing queues, and the record of what has landed."""

from sqlite3 import Connection

from mjolnir.model.landing import Landing
from mjolnir.store.rows import Table

LANDINGS = Table("landings", Landing, nested=("candidate",))

_RECENT = 50


def add_landings(db: Connection, landings: list[Landing]) -> None:
    for each in landings:
        LANDINGS.insert(db, each)


def unfinished_landings(db: Connection) -> list[Landing]:
    return LANDINGS.select(db, "ended_at_ms IS NULL")


def recent_landings(db: Connection, session_id: str | None) -> list[Landing]:
    """Those that are under way, and the last to have ended."""
    if session_id is not None:
        return LANDINGS.select(db, "session_id = ?", session_id)
    latest = f"SELECT id FROM landings ORDER BY ended_at_ms DESC LIMIT {_RECENT}"
    return LANDINGS.select(db, f"ended_at_ms IS NULL OR id IN ({latest})")


def erase_texts(db: Connection, session_id: str) -> None:
    """What a check printed goes with the session."""
    query = "UPDATE landings SET output = NULL, check_command = '', setup_command = NULL"
    db.execute(f"{query} WHERE session_id = ?", (session_id,))


def cancel_unfinished(db: Connection, reason: str, now_ms: int) -> None:
    query = "UPDATE landings SET state = 'cancelled', reason = ?, ended_at_ms = ?"
    db.execute(f"{query} WHERE ended_at_ms IS NULL", (reason, now_ms))
