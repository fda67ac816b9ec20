"""The answers to the requests that made sessions, by their command ids."""

from sqlite3 import Connection

from attrs import frozen

from mjolnir.store.rows import Table

_KEPT_MS = 30 * 86_400_000


@frozen
class Creation:
    command_id: str
    digest: str
    session_id: str
    answer: str
    created_at_ms: int


_CREATIONS = Table("creations", Creation)


def find_creation(db: Connection, command_id: str) -> Creation | None:
    return next(iter(_CREATIONS.select(db, "command_id = ?", command_id)), None)


def add_creation(db: Connection, creation: Creation) -> None:
    """One is kept while its session exists, and for thirty days in any case."""
    db.execute(
        "DELETE FROM creations WHERE created_at_ms < ? "
        "AND session_id NOT IN (SELECT id FROM sessions)",
        (creation.created_at_ms - _KEPT_MS,),
    )
    _CREATIONS.insert(db, creation)


def drop_creation(db: Connection, session_id: str) -> None:
    db.execute("DELETE FROM creations WHERE session_id = ?", (session_id,))
