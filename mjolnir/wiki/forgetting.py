"""Erasing a conversation from every file that the daemon keeps."""

import glob
import re
from collections.abc import Collection

from attrs import frozen

from mjolnir.concurrency import uninterrupted
from mjolnir.model.errors import Conflict, NotFound
from mjolnir.sessions.work.temporary_files import TemporaryFiles
from mjolnir.shapes.wiki import Forgotten
from mjolnir.store.database import Database
from mjolnir.store.forgetting import forget_traces
from mjolnir.store.sessions import sessions_starting_with
from mjolnir.store.wiki import erase_entry, ids_starting_with
from mjolnir.wiki.index import Index

_ID_OR_PREFIX = re.compile(r"[0-9a-f]{8,32}")
# A line of the log, with the indented lines that continue it.
_LOG_ENTRY = re.compile(rb"^.*(?:\n\t.*)*", re.MULTILINE)


@frozen
class Forgetting:
    _database: Database
    _index: Index
    _temporary_files: TemporaryFiles
    _log_file: str

    async def forget(self, reference: str) -> Forgotten:
        """Asking again finishes what a crash or a full disk cut short."""
        return await uninterrupted(self._erase(await self._find(reference)))

    async def _find(self, reference: str) -> str:
        found = []
        if _ID_OR_PREFIX.fullmatch(reference):
            if await self._database.read(sessions_starting_with, reference):
                raise Conflict("this conversation's session still exists; destroy it first")
            found = await self._index.read(ids_starting_with, reference)
        if not found:
            raise NotFound(f"the wiki has no conversation {reference[:80]!r}")
        if len(found) > 1:
            raise Conflict(f"{reference} is the start of {len(found)} ids in the wiki")
        return found[0]

    async def _erase(self, entry_id: str) -> Forgotten:
        erased = await self._index.keep(erase_entry, entry_id)
        await self._database.write(forget_traces, erased)
        await self._index.erase_deleted()
        await self._database.erase_deleted()
        await self._temporary_files.run(_blank_log_entries, self._log_file, erased)
        return Forgotten((entry_id, *sorted(erased.keys() - {entry_id})))


def _blank_log_entries(log_file: str, ids: Collection[str]) -> None:
    """An error may quote an agent. It is overwritten in place, since the daemon is appending."""
    names = [each.encode() for each in ids]
    for path in glob.glob(f"{glob.escape(log_file)}*"):
        with open(path, "r+b") as log:
            for entry in _LOG_ENTRY.finditer(log.read()):
                if any(name in entry[0] for name in names):
                    log.seek(entry.start())
                    log.write(b"-" * len(entry[0]))
