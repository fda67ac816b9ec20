"""Which conversations are already a session's."""

from sqlite3 import Connection


def session_with_conversation(db: Connection, native_key: str) -> str | None:
    """A claim outlives its session, whose conversation is then free again."""
    row = db.execute(
        "SELECT id FROM ledger_claims JOIN sessions ON id = session_id WHERE native = ?",
        (native_key,),
    ).fetchone()
    return row[0] if row else None
