"""Reading an agent's SQLite database without leaving a trace on it."""

import os
import sqlite3
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from copy import deepcopy
from typing import Any, ClassVar, TypeVar
from urllib.parse import quote

from mjolnir.monitor.adapters.base import Adapter, Batch, Cursor, TranscriptFile
from mjolnir.monitor.adapters.fields import Fields

T = TypeVar("T")

BATCH_ROWS = 500
_ATTEMPTS = 3
_BUSY_SECONDS = 0.05
_DAY = 24 * 60 * 60


def read_database(path: str, query: Callable[[sqlite3.Connection], T]) -> T | None:
    """What `query` finds in one snapshot. None if it is missing, locked or of another schema."""
    for _ in range(_ATTEMPTS):
        before = _stamp(path)
        if before is None:
            return None
        # Even a read-only connection creates -wal and -shm. Without them there is no writer, so the
        # file is read as immutable, and again if one came meanwhile.
        is_shared = os.path.exists(f"{path}-shm") and os.path.exists(f"{path}-wal")
        is_shared = is_shared or os.path.exists(f"{path}-journal")
        option = "readonly_shm" if is_shared else "immutable"
        uri = f"file:{quote(os.fsencode(path))}?mode=ro&{option}=1"
        try:
            with closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS)) as connection:
                connection.text_factory = lambda data: data.decode(errors="replace")
                connection.execute("BEGIN")
                found = query(connection)
        except sqlite3.Error:
            continue
        if is_shared or _stamp(path) == before:
            return found
    return None


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        return (os.stat(path).st_mtime_ns, os.path.getsize(path)) if os.path.isfile(path) else None
    except OSError:
        return None


def rows(connection: sqlite3.Connection, sql: str, *parameters: object) -> Iterator[Fields]:
    """By column name. SQLite holds any type in any column, so they are read as warily as JSON."""
    found = connection.execute(sql, parameters)
    names = [column[0] for column in found.description]
    return (Fields(dict(zip(names, row, strict=True))) for row in found)


class DatabaseAdapter(Adapter):
    """An agent that keeps all its sessions in one database, directly under its root."""

    database: ClassVar[str]
    reported_suffix: ClassVar[str] = ""

    @abstractmethod
    def sessions(self, connection: sqlite3.Connection, span: float) -> Iterable[Fields]:
        """Those active within `span` seconds of the latest: `id`, `parent`, `modified`, `size`."""

    @abstractmethod
    def read_session(
        self, connection: sqlite3.Connection, session_id: str, memory: dict[str, Any]
    ) -> Batch:
        """`memory` is a copy of the cursor, to change and return."""

    def transcripts_at(self, root: str, path: str) -> Iterable[TranscriptFile]:
        database = os.path.join(root, self.database)
        if path not in (database, f"{database}-wal"):
            return ()
        # The log changes many times a second, and then only for recent sessions.
        span = float("inf") if path == database else _DAY
        found = read_database(database, lambda connection: list(self.sessions(connection, span)))
        return [
            TranscriptFile(
                row.text("id"),
                f"{database}{self.reported_suffix}?session={row.text('id')}",
                row.time("modified") or 0,
                row.count("size"),
                row.text("parent") or None,
            )
            for row in found or ()
            if row.text("id")
        ]

    def read(self, transcript: TranscriptFile, cursor: Cursor) -> Batch:
        session_id = transcript.session_id
        database = transcript.path.removesuffix(f"{self.reported_suffix}?session={session_id}")
        batch = read_database(
            database,
            lambda connection: self.read_session(connection, session_id, deepcopy(dict(cursor))),
        )
        return batch or Batch((), cursor, is_gone=not os.path.exists(database))
