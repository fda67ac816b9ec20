"""The registry, which finds a session by its id and keeps the active ones in memory."""

import re
from collections import deque
from collections.abc import Sequence
from weakref import WeakValueDictionary

from twisted.internet.interfaces import IReactorTime

from mjolnir.model.errors import Conflict, NotFound
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.sessions import (
    count_sessions,
    helpers_of,
    sessions_in,
    sessions_starting_with,
    sessions_with_ids,
)

_ID_OR_PREFIX = re.compile(r"[0-9a-f]{8,32}")
_RESTING_SESSIONS = 256
_RECENTLY_DESTROYED = 1024


class Registry:
    def __init__(self, clock: IReactorTime, database: Database, feed: Feed) -> None:
        self._clock = clock
        self._database = database
        self._feed = feed
        # Weak, so that one which has been evicted is still the only one while anybody holds it.
        self._loaded = WeakValueDictionary[str, Session]()
        # The least recently asked for first.
        self._kept: dict[str, Session] = {}
        self._helpers: dict[str, list[Session]] = {}
        # A read that began before a session was destroyed must not bring it back.
        self._destroyed = deque[str](maxlen=_RECENTLY_DESTROYED)

    def load(self, stored: Snapshot) -> Session:
        """There is only ever one Session for an id, and it is newer than any read."""
        session = self._loaded.get(stored.record.id)
        if session is None:
            session = Session(self._clock, self._database, self._feed, stored)
            self._loaded[session.id] = session
        return self._keep(session)

    def loaded(self, session_id: str) -> Session | None:
        return self._loaded.get(session_id)

    def in_memory(self) -> list[Session]:
        return list(self._loaded.values())

    def forget(self, session: Session) -> None:
        del self._loaded[session.id]
        self._destroyed.append(session.id)
        self._evict(session)

    def loaded_helpers(self) -> list[Session]:
        return [each for helpers in self._helpers.values() for each in helpers]

    def sharing(self, parent_id: str) -> list[Session]:
        """The helpers that are in its environment. Every session that has one is loaded."""
        return [each for each in self._helpers.get(parent_id, ()) if each.snapshot.environment]

    async def helpers(self, parent_id: str) -> list[Session]:
        stored = await self._database.read(helpers_of, parent_id)
        return [self.load(each) for each in self._current(stored)]

    async def find(self, reference: str) -> Session:
        """By its id, or by a unique prefix of at least eight characters."""
        if session := self._loaded.get(reference):
            return self._keep(session)
        matches = []
        if _ID_OR_PREFIX.fullmatch(reference):
            matches = self._current(await self._database.read(sessions_starting_with, reference))
        if not matches:
            raise NotFound(f"there is no session {reference!r}")
        if len(matches) > 1:
            raise Conflict(f"{reference} is the start of {len(matches)} session ids")
        return self.load(matches[0])

    async def snapshots(self, workspace_id: str | None = None) -> list[Snapshot]:
        return self._current(await self._database.read(sessions_in, workspace_id))

    async def with_ids(self, ids: Sequence[str]) -> list[Snapshot]:
        return self._current(await self._database.read(sessions_with_ids, ids))

    async def count(self) -> int:
        return await self._database.read(count_sessions)

    def close(self) -> None:
        for session in self.in_memory():
            session.close()

    def _current(self, stored: list[Snapshot]) -> list[Snapshot]:
        destroyed, current = set(self._destroyed), []
        for each in stored:
            if each.record.id not in destroyed:
                # A damaged one stays in memory, where the daemon's status finds it.
                session = self.load(each) if each.damage else self._loaded.get(each.record.id)
                current.append(session.snapshot if session else each)
        return current

    def _keep(self, session: Session) -> Session:
        is_new = self._kept.pop(session.id, None) is None
        if is_new:
            resting = [each for each in self._kept.values() if each.snapshot.is_at_rest]
            for each in resting[:-_RESTING_SESSIONS]:
                self._evict(each)
            if parent_id := session.record.parent_id:
                self._helpers.setdefault(parent_id, []).append(session)
        self._kept[session.id] = session
        return session

    def _evict(self, session: Session) -> None:
        if self._kept.pop(session.id, None) and (parent_id := session.record.parent_id):
            self._helpers[parent_id].remove(session)
            if not self._helpers[parent_id]:
                del self._helpers[parent_id]
