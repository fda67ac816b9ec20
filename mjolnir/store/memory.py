"""Each session's replica of its project's memory, and the edits that it has made."""

from sqlite3 import Connection


def replica_of(db: Connection, session_id: str, path: str) -> str | None:
    query = "SELECT text FROM memory_replicas WHERE session_id = ? AND path = ?"
    return next((row[0] for row in db.execute(query, (session_id, path))), None)


def set_replica(db: Connection, session_id: str, path: str, text: str | None) -> None:
    db.execute("DELETE FROM memory_replicas WHERE session_id = ? AND path = ?", (session_id, path))
    if text is not None:
        db.execute("INSERT INTO memory_replicas VALUES (?, ?, ?)", (session_id, path, text))


def answer_to(db: Connection, session_id: str, call_id: str) -> str | None:
    query = "SELECT answer FROM memory_edits WHERE session_id = ? AND call_id = ?"
    return next((row[0] for row in db.execute(query, (session_id, call_id))), None)


def record_edit(
    db: Connection, session_id: str, call_id: str, path: str, replica: str | None, answer: str
) -> None:
    set_replica(db, session_id, path, replica)
    db.execute("INSERT INTO memory_edits VALUES (?, ?, ?)", (session_id, call_id, answer))
