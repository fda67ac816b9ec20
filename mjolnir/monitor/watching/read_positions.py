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
from mjolnir.store import read_positions as store
from mjolnir.store.database import Database

# A transcript whose read position has another format is read again from its start.
FORMAT = 1


@frozen
class ReadPosition:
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
class ReadPositions:
    """One adapter's."""

    _clock: IReactorTime
    _database: Database
    _adapter: str

    def load(self, session_id: str) -> Deferred[ReadPosition | None]:
        return self._database.read(_load, self._adapter, storable(session_id))

    def save(self, read_positions: Sequence[tuple[str, ReadPosition]]) -> Deferred[None]:
        now = self._clock.seconds()
        return self._database.write_replayable(_save, self._adapter, read_positions, now)

    async def peers_of(self, session_id: str, project: str) -> list[CacheProfile]:
        since = self._clock.seconds() - BASELINE_SECONDS
        rows = await self._database.read(
            store.cache_profiles, self._adapter, storable(project), storable(session_id), since
        )
        return [CacheProfile(*row) for row in rows]

    def forget(self) -> Deferred[None]:
        return self._database.write(store.forget_read_positions_of, self._adapter)


def _load(db: Connection, adapter: str, session_id: str) -> ReadPosition | None:
    text = store.load_read_position(db, adapter, session_id, FORMAT)
    if text is None:
        return None
    fields: dict[str, Any] = json.loads(text)
    reading, process = load(fields.pop("reading")), fields.pop("process")
    if reading is None:
        return None
    return ReadPosition(reading=reading, process=process and tuple(process), **fields)


def _save(
    db: Connection, adapter: str, read_positions: Sequence[tuple[str, ReadPosition]], now: float
) -> None:
    for session_id, read_position in read_positions:
        profile = read_position.reading.cache_profile
        fields = {**asdict(read_position, recurse=False), "reading": dump(read_position.reading)}
        row = store.ReadPositionRow(
            adapter=adapter,
            session_id=storable(session_id),
            format=FORMAT,
            saved_at=now,
            project=storable(read_position.project),
            cache_writes_per_turn=profile.tokens_per_turn if profile else None,
            agent_version=storable(read_position.reading.agent_version or "") or None,
            read_position=json.dumps(fields),
        )
        store.save_read_position(db, row)
    store.forget_read_positions_before(db, now - BASELINE_SECONDS)
