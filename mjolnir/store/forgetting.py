"""Removing what the store still has of a conversation once its session has gone."""

from collections.abc import Mapping
from sqlite3 import Connection

from mjolnir.store.creations import drop_creation


def forget_traces(db: Connection, native_ids: Mapping[str, str | None]) -> None:
    """Given each conversation's id, with its agent's own. The ledger has figures and no text."""
    for session_id, native_id in native_ids.items():
        drop_creation(db, session_id)
        db.execute(
            """
            INSERT INTO forgotten_conversations
            SELECT native FROM ledger_claims WHERE session_id = ?1 AND length(native) >= 8
            UNION SELECT ?2 WHERE length(?2) >= 8
            """,
            (session_id, native_id),
        )
    # The read position of one of the agent's own sub-agents names the conversation in its path.
    db.execute(
        "DELETE FROM bookmarks WHERE EXISTS "
        "(SELECT 1 FROM forgotten_conversations WHERE instr(session_id || bookmark, native_id))"
    )
