"""Searching and reading the index, and keeping it up with its sources."""

import re
from collections.abc import Sequence
from contextlib import suppress
from sqlite3 import Connection

from attrs import frozen
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import within
from mjolnir.model.errors import Conflict, Failed, NotFound
from mjolnir.model.wiki import Query, WikiEntry, storable
from mjolnir.shapes.wiki import Hits, IndexStatus
from mjolnir.store.wiki import (
    entries_started_by_hand,
    entries_starting_with,
    first_mention,
    matching_entries,
    matching_sessions,
    messages_of,
    titles_of,
)
from mjolnir.wiki import excerpts
from mjolnir.wiki.index import Index, VersionMismatch
from mjolnir.wiki.updater import IndexUpdater

_ID_OR_PREFIX = re.compile(r"[0-9a-f]{8,32}")
_TIMEOUT_SECONDS = 2


@frozen
class Match:
    entry: WikiEntry
    snippet: str | None


@frozen
class Wiki:
    _clock: IReactorTime
    _index: Index
    _followers: Sequence[IndexUpdater]

    async def search(
        self, query: Query, limit: int, project: tuple[str, str | None] | None = None
    ) -> tuple[list[Match], IndexStatus]:
        """`project` is a bundle's id and its machine's, and keeps to its sessions."""
        await self._top_up()
        is_working = any(each.is_working for each in self._followers)
        is_first_pass = any(each.is_first_pass for each in self._followers)
        problem = next(filter(None, (each.problem for each in self._followers)), None)
        try:
            matches = await self._index.read(_matches, query, limit, project)
        except VersionMismatch as error:
            return [], IndexStatus("version_mismatch", False, str(error))
        return matches, IndexStatus("indexing" if is_first_pass else "ready", is_working, problem)

    async def find(self, reference: str) -> WikiEntry:
        """By its id, or by a unique prefix of at least eight characters, or its agent's id."""
        await self._top_up()
        matches = []
        if _ID_OR_PREFIX.fullmatch(reference):
            matches = await self._index.read(entries_starting_with, reference)
        matches = matches or await self._index.read(entries_started_by_hand, storable(reference))
        if not matches:
            raise NotFound(f"the wiki has no conversation {reference[:80]!r}")
        if len(matches) > 1:
            raise Conflict(f"{reference} is the start of {len(matches)} ids in the wiki")
        return matches[0]

    async def titles(self, session_ids: Sequence[str]) -> dict[str, str]:
        """Those that it knows. An index that cannot be used knows none."""
        await self._top_up()
        try:
            return await self._index.read(titles_of, session_ids)
        except (Failed, VersionMismatch):
            return {}

    async def brief(self, entry: WikiEntry, limit: int) -> str:
        return await self._index.read(_brief, entry, limit)

    async def hits(self, entry: WikiEntry, query: Query, context: int, width: int) -> Hits:
        return await self._index.read(_hits, entry, query, context, width)

    async def _top_up(self) -> None:
        for each in self._followers:
            each.top_up()
        if any(each.is_working for each in self._followers):
            with suppress(TimeoutError):
                await within(_TIMEOUT_SECONDS, self._clock, self._caught_up())

    async def _caught_up(self) -> None:
        for each in self._followers:
            await each.caught_up()


def _matches(
    db: Connection, query: Query, limit: int, project: tuple[str, str | None] | None
) -> list[Match]:
    entries = (
        matching_sessions(db, query, limit, *project)
        if project
        else matching_entries(db, query, limit)
    )
    return [
        Match(entry, mention and excerpts.snippet(*mention))
        for entry in entries
        for mention in [first_mention(db, entry.id, query)]
    ]


def _brief(db: Connection, entry: WikiEntry, limit: int) -> str:
    prompts = (each for each in messages_of(db, entry.id) if each.role == "user")
    if (first := next(prompts, None) or next(messages_of(db, entry.id), None)) is None:
        raise NotFound(f"the wiki no longer has the conversation {entry.id}")
    return excerpts.brief(entry, first, messages_of(db, entry.id, newest_first=True), limit)


def _hits(db: Connection, entry: WikiEntry, query: Query, context: int, width: int) -> Hits:
    return excerpts.hits(messages_of(db, entry.id), entry.messages, query, context, width)
