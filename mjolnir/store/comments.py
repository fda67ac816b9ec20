"""Comments on a session's changes. A sent one is kept, so a late request cannot bring it back."""

from sqlite3 import Connection

from attrs import evolve

from mjolnir.model import codec
from mjolnir.model.comments import Comment

_WITH_TURNS = """
    SELECT id, comment, command_id, ordinal AS turn_id, comments.rowid AS number
    FROM comments LEFT JOIN commands USING (session_id, command_id) WHERE session_id = ?
"""


def drafts(db: Connection, session_id: str) -> dict[str | None, list[Comment]]:
    """Those not known to be sent, by the id of the command that is sending them, if any is."""
    found: dict[str | None, list[Comment]] = {}
    for row in db.execute(f"{_WITH_TURNS} AND turn_id IS NULL ORDER BY number", (session_id,)):
        comment = evolve(codec.loads(row["comment"], Comment), is_sending=bool(row["command_id"]))
        found.setdefault(row["command_id"], []).append(comment)
    return found


def is_claimed(db: Connection, session_id: str, comment_id: str) -> bool:
    query = "SELECT 1 FROM comments WHERE session_id = ? AND id = ? AND command_id IS NOT NULL"
    return bool(db.execute(query, (session_id, comment_id)).fetchone())


def turn_of(db: Connection, session_id: str, command_id: str) -> int | None:
    row = db.execute(f"{_WITH_TURNS} AND command_id = ?", (session_id, command_id)).fetchone()
    return row["turn_id"] if row else None


def save_comment(db: Connection, session_id: str, comment: Comment) -> None:
    db.execute(
        "INSERT INTO comments (session_id, id, comment) VALUES (?1, ?2, ?3) "
        "ON CONFLICT (session_id, id) DO UPDATE SET comment = ?3",
        (session_id, comment.id, codec.dumps(comment)),
    )


def drop_comment(db: Connection, session_id: str, comment_id: str) -> None:
    db.execute("DELETE FROM comments WHERE session_id = ? AND id = ?", (session_id, comment_id))


def reassign(db: Connection, session_id: str, old: str | None, new: str | None) -> None:
    """Give one command's comments to another. Those of None are free."""
    query = "UPDATE comments SET command_id = ? WHERE session_id = ? AND command_id IS ?"
    db.execute(query, (new, session_id, old))
