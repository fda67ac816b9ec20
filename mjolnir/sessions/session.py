"""One session in memory. It changes only after the store has: commit, then publish."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from sqlite3 import Connection
from typing import Any, TypeVar

from attrs import evolve
from twisted.internet.interfaces import IReactorTime

from mjolnir.concurrency import Signal, now_ms, uninterrupted
from mjolnir.model.errors import Unavailable
from mjolnir.model.events import NewEvent, StoredEvent
from mjolnir.model.landing import MergeConflict
from mjolnir.model.projection import project
from mjolnir.model.session import Environment, Phase, SessionRecord
from mjolnir.model.snapshot import RelayView, Snapshot
from mjolnir.protocol.records import Record
from mjolnir.sessions.feed import Feed
from mjolnir.store.conversations import store_changes
from mjolnir.store.database import Database
from mjolnir.store.events import append_events
from mjolnir.store.sessions import SESSIONS
from mjolnir.store.unsent import count_unsent

T = TypeVar("T")


class Session:
    def __init__(
        self, clock: IReactorTime, database: Database, feed: Feed, snapshot: Snapshot
    ) -> None:
        self._clock = clock
        self._database = database
        self._feed = feed
        self._closed = False
        self.id = snapshot.record.id
        self.snapshot = snapshot
        self.changed = Signal()

    @property
    def record(self) -> SessionRecord:
        return self.snapshot.record

    @property
    def environment(self) -> Environment:
        """For steps that come after the session was given one."""
        assert self.snapshot.environment is not None
        return self.snapshot.environment

    async def until(self, check: Callable[[Snapshot], T | None]) -> T:
        """The first true result of the check, which is run again at every change."""
        while not (result := check(self.snapshot)):
            if self._closed:
                raise Unavailable("the daemon is shutting down; the session carries on without it")
            await self.changed.wait()
        return result

    def close(self) -> None:
        self._closed = True
        self.changed.notify()

    async def commit(
        self,
        also: Callable[[Connection], object] = lambda db: None,
        *,
        events: Sequence[NewEvent] = (),
        shown: dict[str, Any] | None = None,
        **changes: Any,
    ) -> None:
        """Change the record, with whatever belongs in the same transaction.

        `shown` replaces the parts of the snapshot that `also` stores.
        """
        changes["updated_at_ms"] = now_ms(self._clock)
        record = evolve(self.record, **changes)

        def transaction(db: Connection) -> list[StoredEvent]:
            also(db)
            if record.phase is Phase.DESTROYED:
                SESSIONS.delete(db, self.id)
                return []
            SESSIONS.update(db, self.id, changes)
            return append_events(db, record, events)

        def publish(stored: list[StoredEvent]) -> None:
            self._publish(stored, record=evolve(self.record, **changes), **(shown or {}))

        await uninterrupted(self._database.write(transaction).addCallback(publish))

    async def commit_unsent(self, change: Callable[[Connection], object], **changes: Any) -> None:
        """As `commit`, for a change to the prompts that are kept as unsent."""
        shown = {"kept_prompts": 0}

        def also(db: Connection) -> None:
            change(db)
            shown["kept_prompts"] = count_unsent(db, self.id)

        await self.commit(also, shown=shown, **changes)

    async def clear_error(self) -> None:
        """Whatever failed before, the session's owner has since carried on."""
        if self.record.error is not None and self.record.phase.is_live:
            await self.commit(error=None)

    async def mark_seen(self) -> None:
        if self.snapshot.has_unseen_work:
            await self.commit(seen_ordinal=self.cursor)

    def report(self, progress: str | None) -> None:
        self._publish([], progress=progress)

    def report_checkpoint(self, error: str | None) -> None:
        self._publish([], checkpoint_error=error)

    def report_conflicts(self, conflicts: tuple[MergeConflict, ...]) -> None:
        if conflicts != self.snapshot.conflicts:
            self._publish([], conflicts=conflicts)

    @contextmanager
    def calling(self) -> Iterator[None]:
        self._publish([], open_calls=self.snapshot.open_calls + 1)
        try:
            yield
        finally:
            self._publish([], open_calls=self.snapshot.open_calls - 1)

    # What a link needs of its projector.

    @property
    def cursor(self) -> int:
        return self.snapshot.conversation.cursor

    async def store(self, records: list[Record]) -> None:
        changes = project(self.snapshot.conversation, records)
        record, shown = self.record, dict[str, Any](conversation=changes.conversation)

        def transaction(db: Connection) -> list[StoredEvent]:
            events = store_changes(db, record, changes)
            if changes.unsent:
                shown["kept_prompts"] = count_unsent(db, self.id)
            return events

        stored = self._database.write_replayable(transaction)
        await uninterrupted(stored.addCallback(lambda events: self._publish(events, **shown)))

    def relay_changed(self, view: RelayView | None) -> None:
        self._publish([], relay=view)

    def _publish(self, events: list[StoredEvent], **changes: Any) -> None:
        self.snapshot = evolve(self.snapshot, **changes)
        self._feed.publish(self.snapshot, events)
        self.changed.notify()
