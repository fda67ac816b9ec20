"""How far the monitor has read each transcript. The table is named `bookmarks`."""

from sqlite3 import Connection

from attrs import astuple, frozen


@frozen
class ReadPositionRow:
    adapter: str
    session_id: str
    format: int
    saved_at: float
    project: str
    cache_writes_per_turn: float | None
    agent_version: str | None
    read_position: str


def load_read_position(db: Connection, adapter: str, session_id: str, format: int) -> str | None:
    row = db.execute(
        "SELECT bookmark FROM bookmarks WHERE adapter = ? AND session_id = ? AND format = ?",
        (adapter, session_id, format),
    ).fetchone()
    return None if row is None else str(row[0])


def save_read_position(db: Connection, row: ReadPositionRow) -> None:
    db.execute("INSERT OR REPLACE INTO bookmarks VALUES (?, ?, ?, ?, ?, ?, ?, ?)", astuple(row))


def cache_profiles(
    db: Connection, adapter: str, project: str, apart_from: str, since: float
) -> list[tuple[float, str | None]]:
    rows = db.execute(
        """
        SELECT cache_writes_per_turn, agent_version FROM bookmarks
        WHERE adapter = ? AND project = ? AND session_id != ? AND saved_at >= ?
            AND cache_writes_per_turn IS NOT NULL
        """,
        (adapter, project, apart_from, since),
    )
    return [(row[0], row[1]) for row in rows]


def forget_read_positions_of(db: Connection, adapter: str) -> None:
    db.execute("DELETE FROM bookmarks WHERE adapter = ?", (adapter,))


def forget_read_positions_before(db: Connection, cutoff: float) -> None:
    db.execute("DELETE FROM bookmarks WHERE saved_at < ?", (cutoff,))
