"""Push subscriptions, and what has been announced. A daemon's store and a hub's both have these."""

from sqlite3 import Connection, IntegrityError

from attrs import astuple, field, frozen

from mjolnir.model.errors import Conflict
from mjolnir.store.rows import Table

MOST_SUBSCRIPTIONS = 100
_MARK_SECONDS = 30 * 24 * 3600


@frozen
class Subscription:
    id: str
    audience: str
    owner: str | None
    endpoint: str = field(repr=False)
    p256dh: str
    auth: str = field(repr=False)
    created_at: int


@frozen
class Mark:
    """Two equal marks of one session are the same news."""

    state: str
    turns: int
    detail: str


SUBSCRIPTIONS = Table("push_subscriptions", Subscription)


def subscriptions_of(db: Connection, audience: str) -> list[Subscription]:
    return SUBSCRIPTIONS.select(db, "audience = ?", audience)


def add_subscription(db: Connection, new: Subscription) -> None:
    """It replaces one with its endpoint, so a browser that signs in again is not told twice."""
    db.execute(
        "DELETE FROM push_subscriptions WHERE audience = ? AND endpoint = ?",
        (new.audience, new.endpoint),
    )
    if len(subscriptions_of(db, new.audience)) >= MOST_SUBSCRIPTIONS:
        raise Conflict(f"there are already {MOST_SUBSCRIPTIONS} subscriptions, which is the limit")
    try:
        SUBSCRIPTIONS.insert(db, new)
    except IntegrityError:
        raise Conflict("this device has just been signed out") from None


def exchange_mark(db: Connection, subject: str, mark: Mark, now: int) -> Mark | None:
    """Returns the one that it replaces."""
    query = "SELECT state, turns, detail FROM marks WHERE subject = ?"
    before = db.execute(query, (subject,)).fetchone()
    db.execute("REPLACE INTO marks VALUES (?, ?, ?, ?, ?)", (subject, *astuple(mark), now))
    db.execute("DELETE FROM marks WHERE at < ?", (now - _MARK_SECONDS,))
    return Mark(*before) if before else None
