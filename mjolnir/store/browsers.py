"""The browsers that are signed in to the viewer."""

from collections.abc import Iterable
from sqlite3 import Connection

from attrs import astuple, frozen


@frozen
class Browser:
    id: str
    key_id: str
    """Names the key that signed its cookie."""
    user_agent: str
    address: str
    signed_in_at: int
    expires_at: int


def load_browsers(db: Connection, key_id: str, now: int) -> list[Browser]:
    rows = db.execute(
        "SELECT * FROM browsers WHERE key_id = ? AND expires_at > ? ORDER BY signed_in_at",
        (key_id, now),
    )
    return [Browser(*row) for row in rows]


def add_browser(db: Connection, browser: Browser) -> None:
    db.execute("DELETE FROM browsers WHERE expires_at <= ?", (browser.signed_in_at,))
    db.execute("INSERT INTO browsers VALUES (?, ?, ?, ?, ?, ?)", astuple(browser))


def extend_browser(db: Connection, browser: Browser) -> None:
    db.execute(
        "UPDATE browsers SET expires_at = ?, address = ? WHERE id = ?",
        (browser.expires_at, browser.address, browser.id),
    )


def remove_browsers(db: Connection, ids: Iterable[str]) -> None:
    db.executemany("DELETE FROM browsers WHERE id = ?", [(each,) for each in ids])
