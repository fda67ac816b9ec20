"""Where the monitor stopped in each transcript. One of another format is read again instead."""

from sqlite3 import Connection


def load_bookmark(db: Connection, adapter: str, session_id: str, format: int) -> bytes | None:
    row = db.execute(
        "SELECT bookmark FROM bookmarks WHERE adapter = ? AND session_id = ? AND format = ?",
        (adapter, session_id, format),
    ).fetchone()
    return None if row is None else bytes(row[0])


def save_bookmark(
    db: Connection, adapter: str, session_id: str, format: int, now: float, bookmark: bytes
) -> None:
    db.execute(
        "INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?)",
        (adapter, session_id, format, now, bookmark),
    )


def forget_bookmarks_of(db: Connection, adapter: str) -> None:
    db.execute("DELETE FROM bookmarks WHERE adapter = ?", (adapter,))


def forget_bookmarks_before(db: Connection, cutoff: float) -> None:
    db.execute("DELETE FROM bookmarks WHERE saved_at < ?", (cutoff,))
