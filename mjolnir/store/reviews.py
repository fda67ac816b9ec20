"""Each session's latest review, and which sessions have the pre-push gate."""

from collections.abc import Callable
from sqlite3 import Connection

import attrs

from mjolnir.model.errors import NotFound
from mjolnir.model.review import Review
from mjolnir.store.rows import Table

REVIEWS = Table("reviews", Review, nested=("changes", "seats", "verdict", "overrides"))


def add_review(db: Connection, review: Review) -> None:
    """In place of its session's last."""
    REVIEWS.insert(db, review)


def review_of(db: Connection, session_id: str) -> Review | None:
    return next(iter(REVIEWS.select(db, "session_id = ?", session_id)), None)


def undecided_reviews(db: Connection) -> list[Review]:
    return REVIEWS.select(db, "verdict IS NULL")


def change_review(db: Connection, review_id: str, change: Callable[[Review], Review]) -> Review:
    if not (found := REVIEWS.select(db, "id = ?", review_id)):
        raise NotFound("that review is no longer open")
    changed = change(found[0])
    REVIEWS.update(db, review_id, attrs.asdict(changed, recurse=False))
    return changed


def gated_sessions(db: Connection) -> set[str]:
    return {row[0] for row in db.execute("SELECT session_id FROM gated_sessions")}


def set_gated(db: Connection, session_id: str, is_gated: bool) -> None:
    if is_gated:
        db.execute("INSERT INTO gated_sessions VALUES (?)", (session_id,))
    else:
        db.execute("DELETE FROM gated_sessions WHERE session_id = ?", (session_id,))
