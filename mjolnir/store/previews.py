"""The addresses of previews, which outlast the daemon so that an open page carries on."""

from collections.abc import Iterable
from sqlite3 import Connection

from attrs import field, frozen

from mjolnir.store.rows import Table


@frozen
class Preview:
    session_id: str
    port: int
    token: str = field(repr=False)
    # Where the daemon listens for it, on loopback and for other devices. Zero until it first does.
    local_port: int = 0
    remote_port: int = 0


_PREVIEWS = Table("previews", Preview)


def load_previews(db: Connection) -> list[Preview]:
    return _PREVIEWS.select(db, "TRUE")


def save_preview(db: Connection, preview: Preview) -> None:
    _PREVIEWS.insert(db, preview)


def drop_previews(db: Connection, keys: Iterable[tuple[str, int]]) -> None:
    db.executemany("DELETE FROM previews WHERE session_id = ? AND port = ?", keys)
