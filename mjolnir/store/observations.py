"""What the monitor has seen sessions do, for the charts."""

from sqlite3 import Connection

from attrs import astuple, frozen


@frozen
class Observed:
    session_id: str
    adapter: str
    is_managed: bool
    is_subagent: bool
    project: str
    branch: str
    cwd: str
    head_commit: str
    seen_at: float


def observe(db: Connection, session: Observed) -> None:
    db.execute(
        """
        INSERT INTO observed_sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET
            is_subagent = excluded.is_subagent, project = excluded.project,
            branch = excluded.branch, cwd = excluded.cwd, seen_at = excluded.seen_at,
            head_commit = coalesce(nullif(excluded.head_commit, ''), head_commit)
        """,
        astuple(session),
    )


def enter_state(db: Connection, session_id: str, state: str | None, at: float) -> None:
    """None is for a session that has gone."""
    db.execute(
        "UPDATE state_stretches SET ended_at = ? WHERE ended_at IS NULL AND session_id = ?",
        (at, session_id),
    )
    if state is not None:
        db.execute("INSERT INTO state_stretches VALUES (?, ?, ?, NULL)", (session_id, state, at))


def record_span(
    db: Connection, session_id: str, start: int, end: int | None, is_lower_bound: bool
) -> None:
    db.execute(
        "INSERT OR REPLACE INTO autonomy_spans VALUES (?, ?, ?, ?)",
        (session_id, start, end, is_lower_bound),
    )


def end_everything(db: Connection, at: float | None = None) -> None:
    """Without a time, at the last sign of life: nobody watched after that."""
    if at is None:
        [at] = db.execute(
            """
            SELECT coalesce(max(at), 0) FROM (
                SELECT max(seen_at) AS at FROM observed_sessions
                UNION SELECT max(saved_at) FROM bookmarks
            )
            """
        ).fetchone()
    db.execute(
        "UPDATE state_stretches SET ended_at = max(started_at, ?) WHERE ended_at IS NULL", (at,)
    )
    db.execute(
        "UPDATE autonomy_spans SET ended_at = max(started_at, ?) WHERE ended_at IS NULL", (int(at),)
    )


def managed_conversations(db: Connection) -> set[str]:
    return {row[0] for row in db.execute("SELECT native_id FROM managed_conversations")}


def add_managed_conversation(db: Connection, native_id: str) -> None:
    db.execute("INSERT OR IGNORE INTO managed_conversations VALUES (?)", (native_id,))
