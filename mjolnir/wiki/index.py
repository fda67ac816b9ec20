"""The index's file. It is opened when first needed, so a bad one never stops the daemon."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from mjolnir.concurrency import InThread
from mjolnir.model.errors import Conflict, Failed
from mjolnir.store.database import Database, Transaction
from mjolnir.store.wiki import MIGRATIONS, drop_deleted_words, format_version

T = TypeVar("T")
P = ParamSpec("P")


class VersionMismatch(Conflict):
    """A newer Mjolnir wrote the index."""


class Index:
    def __init__(self, path: str, writer: InThread, readers: InThread) -> None:
        self.path = path
        self._writer = writer
        self._database = Database(path, writer, readers)
        self._is_open = False

    async def read(self, query: Transaction[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        with self._explaining():
            return await (await self._opened()).read(query, *args, **kwargs)

    async def write(self, change: Transaction[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """For what its source could supply again."""
        with self._explaining():
            return await (await self._opened()).write_replayable(change, *args, **kwargs)

    async def keep(self, change: Transaction[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """For what is about to be the only copy."""
        with self._explaining():
            return await (await self._opened()).write(change, *args, **kwargs)

    async def erase_deleted(self) -> None:
        await self.keep(drop_deleted_words)
        with self._explaining():
            await (await self._opened()).erase_deleted()

    def close(self) -> None:
        """Only once its threads have stopped."""
        self._database.close()

    async def _opened(self) -> Database:
        if not self._is_open:
            await self._writer(self._open)
            self._is_open = True
        return self._database

    def _open(self) -> None:
        os.makedirs(os.path.dirname(self.path), 0o700, exist_ok=True)
        self._database.open(MIGRATIONS)
        if (version := self._database.read_at_startup(format_version)) > len(MIGRATIONS):
            raise VersionMismatch(
                f"the wiki's index {self.path} was written by a newer Mjolnir (format {version}; "
                f"this one knows {len(MIGRATIONS)}). Upgrade Mjolnir to use it"
            )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error, Failed) as error:
            cause = error.__cause__ or error
            raise Failed(f"the wiki's index {self.path} could not be used: {cause}") from error
