"""Running transactions off the reactor: one thread writes, and others read beside it."""

import os
import sqlite3
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from twisted.internet.defer import Deferred

from mjolnir.concurrency import InThread
from mjolnir.disk_reserve import is_full
from mjolnir.model.errors import Failed
from mjolnir.store.schema import migrate, migrations

T = TypeVar("T")
P = ParamSpec("P")

Transaction = Callable[Concatenate[sqlite3.Connection, P], T]


class Database:
    """A transaction is a plain function of a connection. Writes commit in the order asked for.

    Cancelling a write's Deferred does not stop the write.
    """

    def __init__(self, path: str, writer: InThread, readers: InThread) -> None:
        """`writer` must run everything on one thread."""
        self._path = path
        self._writer = writer
        self._readers = readers
        self._local = threading.local()
        self._connections: list[sqlite3.Connection] = []

    def open(self, scripts: Sequence[str] | None = None) -> None:
        """Create or migrate the store. This blocks, so it comes before anything is served."""
        # Only a new file: closing one that SQLite has open would drop this process's locks on it.
        with suppress(FileExistsError):
            os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
        connection = self._connection()
        connection.execute("PRAGMA journal_mode = WAL")
        migrate(connection, scripts or migrations())

    def close(self) -> None:
        """Only once the threads have stopped."""
        while self._connections:
            self._connections.pop().close()

    def read_at_startup(self, query: Callable[[sqlite3.Connection], T]) -> T:
        """This blocks too."""
        return self._run("", query)

    def read(self, query: Transaction[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Deferred[T]:
        return self._readers(self._run, "", lambda db: query(db, *args, **kwargs))

    def write(self, change: Transaction[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Deferred[T]:
        """Commit so that a power cut cannot undo it."""
        return self._writer(partial(self._run, "FULL"), lambda db: change(db, *args, **kwargs))

    def write_replayable(
        self, change: Transaction[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> Deferred[T]:
        """Commit without waiting for the disk, since a journal could supply this again."""
        return self._writer(partial(self._run, "NORMAL"), lambda db: change(db, *args, **kwargs))

    def erase_deleted(self) -> Deferred[None]:
        """Write the file anew and empty its log, so that neither holds what has been deleted."""
        return self._writer(self._erase_deleted)

    def _erase_deleted(self) -> None:
        try:
            connection = self._connection()
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("VACUUM")
            is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        except sqlite3.OperationalError as error:
            raise self._failure(error) from error
        if is_busy:
            raise Failed(f"{self._path} is being read, so its log could not be emptied; try again")

    def _run(self, synchronous: str, transaction: Callable[[sqlite3.Connection], T]) -> T:
        try:
            connection = self._connection()
            if synchronous:
                connection.execute(f"PRAGMA synchronous = {synchronous}")
            with connection:
                connection.execute("BEGIN IMMEDIATE" if synchronous else "BEGIN")
                return transaction(connection)
        except sqlite3.OperationalError as error:
            raise self._failure(error) from error

    def _failure(self, error: sqlite3.OperationalError) -> Failed:
        """On a full disk SQLite may speak only of an I/O error."""
        directory = os.path.dirname(self._path)
        cause = f"the disk is full at {directory}" if is_full(directory) else error
        return Failed(f"the store could not be used: {cause}")

    def _connection(self) -> sqlite3.Connection:
        connection: sqlite3.Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
            connection.row_factory = sqlite3.Row
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA fullfsync = ON")  # Or macOS syncs only to the drive's cache.
            self._local.connection = connection
            self._connections.append(connection)
        return connection
