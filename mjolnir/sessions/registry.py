"""Finding sessions. One that is at rest stays in the store until somebody asks for it."""

import re

from twisted.internet.interfaces import IReactorTime

from mjolnir.model.errors import Conflict, NotFound
from mjolnir.model.snapshot import Snapshot
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.sessions import count_sessions, helpers_of, sessions_in, sessions_starting_with

_ID_OR_PREFIX = re.compile(r"[0-9a-f]{8,32}")


class Registry:
    def __init__(self, clock: IReactorTime, database: Database, feed: Feed) -> None:
        self._clock = clock
        self._database = database
        self._feed = feed
        self._loaded: dict[str, Session] = {}
        self._helpers: dict[str, list[Session]] = {}
        # A read that began before a session was destroyed must not bring it back.
        self._destroyed: set[str] = set()

    def load(self, stored: Snapshot) -> Session:
        """There is only ever one Session for an id, and it is newer than any read."""
        if stored.record.id not in self._loaded:
            session = Session(self._clock, self._database, self._feed, stored)
            self._loaded[session.id] = session
            if parent_id := stored.record.parent_id:
                self._helpers.setdefault(parent_id, []).append(session)
        return self._loaded[stored.record.id]

    def loaded(self, session_id: str) -> Session | None:
        return self._loaded.get(session_id)

    def forget(self, session: Session) -> None:
        del self._loaded[session.id]
        self._destroyed.add(session.id)
        self._helpers.pop(session.id, None)
        if siblings := self._helpers.get(session.record.parent_id or ""):
            siblings.remove(session)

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
        if reference in self._loaded:
            return self._loaded[reference]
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

    async def count(self) -> int:
        return await self._database.read(count_sessions)

    def close(self) -> None:
        for session in list(self._loaded.values()):
            session.close()

    def _current(self, stored: list[Snapshot]) -> list[Snapshot]:
        return [
            self._loaded[each.record.id].snapshot if each.record.id in self._loaded else each
            for each in stored
            if each.record.id not in self._destroyed
        ]
