"""The files of a session's diffs that a person has marked as seen."""

from sqlite3 import Connection


def seen_versions(db: Connection, session_id: str, turn_id: int) -> dict[str, str]:
    query = "SELECT path, version FROM seen_files WHERE session_id = ? AND turn_id = ?"
    return dict(db.execute(query, (session_id, turn_id)).fetchall())


def seen_patch(db: Connection, session_id: str, turn_id: int, path: str) -> str | None:
    query = "SELECT patch FROM seen_files WHERE session_id = ? AND turn_id = ? AND path = ?"
    row = db.execute(query, (session_id, turn_id, path)).fetchone()
    return row["patch"] if row else None


def mark_file(
    db: Connection, session_id: str, turn_id: int, path: str, version: str | None, patch: str
) -> None:
    key = session_id, turn_id, path
    db.execute("DELETE FROM seen_files WHERE session_id = ? AND turn_id = ? AND path = ?", key)
    if version is not None:
        db.execute("INSERT INTO seen_files VALUES (?, ?, ?, ?, ?)", (*key, version, patch))
