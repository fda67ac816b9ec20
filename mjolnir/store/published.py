"""Which suspended sessions could be destroyed without losing any work."""

from sqlite3 import Connection


def mark_published(db: Connection, session_id: str, checkpoint_file: str) -> None:
    db.execute("INSERT INTO published_checkpoints VALUES (?, ?)", (session_id, checkpoint_file))


def is_published(db: Connection, session_id: str) -> bool:
    query = """
        SELECT 1 FROM published_checkpoints JOIN sessions ON id = session_id
        WHERE id = ? AND file = json_extract(checkpoint, '$.file')
    """
    return bool(db.execute(query, (session_id,)).fetchone())


def published_and_suspended(db: Connection) -> list[tuple[str, int]]:
    """Each id with the time of its last change, the oldest first."""
    query = """
        SELECT id, updated_at_ms FROM published_checkpoints JOIN sessions ON id = session_id
        WHERE phase = 'suspended' AND file = json_extract(checkpoint, '$.file')
        ORDER BY updated_at_ms
    """
    return [(session_id, at_ms) for session_id, at_ms in db.execute(query)]
