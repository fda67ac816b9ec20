"""What is kept of a watched session, so that a restart reads nothing twice."""

import json
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any

from attrs import Factory, asdict, frozen
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IReactorTime

from mjolnir.monitor.adapters.base import Cursor
from mjolnir.monitor.reading import BASELINE_SECONDS, CacheProfile, Reading, dump, load
from mjolnir.monitor.state import storable
from mjolnir.store import bookmarks as store
from mjolnir.store.database import Database

# A transcript whose bookmark has another format is read again from its start.
FORMAT = 1


@frozen
class Bookmark:
    first_seen: int
    cursor: Cursor = Factory(dict)
    reading: Reading = Factory(Reading)
    size: int = 0
    event_count: int = 0
    project: str = ""
    head_commit: str = ""
    head_taken_for: float | None = None
    """The `active_at` of the turn that `head_commit` followed."""
    process: tuple[int, float] | None = None
    ended_at: float = 0
    """Only something later than this brings the session back."""


@frozen
class Bookmarks:
    """One adapter's."""

    _clock: IReactorTime
    _database: Database
    _adapter: str

    def load(self, session_id: str) -> Deferred[Bookmark | None]:
        return self._database.read(_load, self._adapter, storable(session_id))

    def save(self, bookmarks: Sequence[tuple[str, Bookmark]]) -> Deferred[None]:
        now = self._clock.seconds()
        return self._database.write_replayable(_save, self._adapter, bookmarks, now)

    async def peers_of(self, session_id: str, project: str) -> list[CacheProfile]:
        since = self._clock.seconds() - BASELINE_SECONDS
        rows = await self._database.read(
            store.cache_profiles, self._adapter, storable(project), storable(session_id), since
        )
        return [CacheProfile(*row) for row in rows]

    def forget(self) -> Deferred[None]:
        return self._database.write(store.forget_bookmarks_of, self._adapter)


def _load(db: Connection, adapter: str, session_id: str) -> Bookmark | None:
    text = store.load_bookmark(db, adapter, session_id, FORMAT)
    if text is None:
        return None
    fields: dict[str, Any] = json.loads(text)
    reading, process = load(fields.pop("reading")), fields.pop("process")
    if reading is None:
        return None
    return Bookmark(reading=reading, process=process and tuple(process), **fields)


def _save(
    db: Connection, adapter: str, bookmarks: Sequence[tuple[str, Bookmark]], now: float
) -> None:
    for session_id, bookmark in bookmarks:
        profile = bookmark.reading.cache_profile
        fields = {**asdict(bookmark, recurse=False), "reading": dump(bookmark.reading)}
        row = store.BookmarkRow(
            adapter=adapter,
            session_id=storable(session_id),
            format=FORMAT,
            saved_at=now,
            project=storable(bookmark.project),
            cache_writes_per_turn=profile.tokens_per_turn if profile else None,
            agent_version=storable(bookmark.reading.agent_version or "") or None,
            bookmark=json.dumps(fields),
        )
        store.save_bookmark(db, row)
    store.forget_bookmarks_before(db, now - BASELINE_SECONDS)
