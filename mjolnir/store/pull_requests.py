"""Pull requests, and the issues that a label has queued."""

from sqlite3 import Connection

from mjolnir.model.pull_request import PullRequest
from mjolnir.store.rows import Table

PULL_REQUESTS = Table("pull_requests", PullRequest, nested=("sent", "pushed", "told", "to_merge"))

_RECENT = 50


def followed_pulls(db: Connection) -> list[PullRequest]:
    return PULL_REQUESTS.select(db, "ended_at_ms IS NULL")


def recent_pulls(db: Connection, session_id: str | None) -> list[PullRequest]:
    """A session's, or else those that are followed and the last to have ended."""
    if session_id is not None:
        return PULL_REQUESTS.select(db, "session_id = ?", session_id)
    latest = f"SELECT id FROM pull_requests ORDER BY ended_at_ms DESC LIMIT {_RECENT}"
    return PULL_REQUESTS.select(db, f"ended_at_ms IS NULL OR id IN ({latest})")


def stop_following_pulls(db: Connection, reason: str, now_ms: int) -> None:
    query = "UPDATE pull_requests SET state = 'cancelled', reason = ?, ended_at_ms = ?"
    db.execute(f"{query} WHERE ended_at_ms IS NULL", (reason, now_ms))


def was_queued(db: Connection, url: str) -> bool:
    return db.execute("SELECT 1 FROM labelled_issues WHERE url = ?", (url,)).fetchone() is not None


def note_queued(db: Connection, url: str) -> None:
    db.execute("INSERT INTO labelled_issues VALUES (?)", (url,))
