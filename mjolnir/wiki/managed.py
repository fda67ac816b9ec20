"""Indexing managed sessions from the store, as they change and before they are destroyed."""

import posixpath
from sqlite3 import Connection

from attrs import evolve, frozen
from twisted.internet.defer import DeferredLock
from twisted.logger import Logger

from mjolnir.concurrency import uninterrupted
from mjolnir.model.errors import Failed, Refusal
from mjolnir.model.session import Phase
from mjolnir.model.snapshot import Snapshot
from mjolnir.model.transcript import Role
from mjolnir.model.wiki import Message, WikiEntry, storable
from mjolnir.sessions.extensions import Extension
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.access import WorkAccess
from mjolnir.store.database import Database
from mjolnir.store.sessions import last_changes, mark_published, sessions_starting_with
from mjolnir.store.transcript import transcript_page
from mjolnir.store.wiki import entries_standing, entry_named, put_entry
from mjolnir.wiki.index import Index
from mjolnir.wiki.updater import IndexUpdater

_ROLES: tuple[Role, ...] = ("user", "agent", "tool", "terminal", "plan", "plan_proposal", "system")
_PAGE_ITEMS = 500

_log = Logger()


class ManagedConversations:
    def __init__(self, database: Database, feed: Feed, index: Index) -> None:
        self._database = database
        self._feed = feed
        self._index = index
        self._entering = DeferredLock()
        # The feed's version when it was last read.
        self._version: int | None = None

    @property
    def is_behind(self) -> bool:
        return self._version != self._feed.version

    async def catch_up(self) -> None:
        version = self._feed.version
        changed = [each.record.id for each in self._feed.sessions_changed_after(self._version or 0)]
        if self._version is None or self._version < self._feed.dropped_version:
            known = await self._index.read(entries_standing, "mine")
            for session_id, at_ms, is_live in await self._database.read(last_changes):
                if is_live or session_id not in known or known[session_id][2] != str(at_ms):
                    changed.append(session_id)
        for session_id in dict.fromkeys(changed):
            try:
                await self.enter(session_id)
            except ValueError:
                _log.failure("The transcript of {id} cannot be read", id=session_id)
        self._version = version

    async def enter(self, session_id: str) -> None:
        """One that is being destroyed is entered as archived, and is on disk when this returns."""
        async with self._entering:
            # Or the lock would be given up while a write was still on its way.
            await uninterrupted(self._enter(session_id))

    async def _enter(self, session_id: str) -> None:
        known = await self._index.read(entry_named, session_id)
        entry, changed = await self._database.read(_news, session_id, known)
        if entry is not None and entry.standing == "archived":
            await self._index.keep(put_entry, entry, changed)
        elif entry is not None and entry != known:
            await self._index.write(put_entry, entry, changed)


def _news(
    db: Connection, session_id: str, known: WikiEntry | None
) -> tuple[WikiEntry | None, list[Message]]:
    if not (found := sessions_starting_with(db, session_id)):
        return None, []
    entry, changed = _described(found[0]), []
    cursor, updated_ms = (int(known.cursor), known.updated_ms) if known else (0, entry.started_ms)
    while (page := transcript_page(db, session_id, cursor, _PAGE_ITEMS, _ROLES)).items:
        changed += [Message.of(i.position, i.stable_id, i.role, i.text) for i in page.items]
        cursor = page.next_after_seq
        updated_ms = max(updated_ms, *(item.last_changed_at_ms for item in page.items))
    if known is not None:
        entry = evolve(entry, messages=known.messages, preview=known.preview)
    return evolve(entry, cursor=str(cursor), updated_ms=updated_ms), changed


def _described(session: Snapshot) -> WikiEntry:
    record, project = session.record, session.record.project
    directory = project.in_place
    if directory is None and project.machine_id:
        source = project.repositories[0].source
        directory = posixpath.normpath(posixpath.join(source, project.subdirectory))
    return WikiEntry(
        id=record.id,
        standing="archived" if record.phase is Phase.DESTROYING else "mine",
        tool="mjolnir",
        title=storable(record.title),
        project=record.bundle_id,
        started_ms=record.created_at_ms,
        updated_ms=record.created_at_ms,
        native_id=session.conversation.state.native_id,
        profile_id=record.profile_id,
        target_id=record.target_id,
        harness=record.harness_kind,
        bundle_id=None if directory else record.bundle_id,
        directory=directory,
        machine_id=project.machine_id,
        in_place=project.in_place is not None,
        stamp=str(record.updated_at_ms),
        parent_id=record.parent_id,
    )


@frozen
class Indexing(Extension):
    _database: Database
    _registry: Registry
    _work: WorkAccess
    _conversations: ManagedConversations
    _follower: IndexUpdater

    async def suspending(self, session: Session) -> None:
        """Neither part can fail a suspend, which deletes no conversation."""
        self._follower.top_up()
        checkpoint = session.record.checkpoint
        if checkpoint is None or session.record.helper:
            return
        try:
            summary = await self._work.unpublished(session, with_ignored=True)
            await session.commit(unpublished_work=summary)
            if summary is None:
                await self._database.write(mark_published, session.id, checkpoint.file)
        except Refusal as error:
            _log.warn("{id} will not be archived: {error}", id=session.id, error=str(error))

    async def destroying(self, session: Session) -> None:
        try:
            for each in [*await self._registry.helpers(session.id), session]:
                await self._conversations.enter(each.id)
        except Refusal as error:
            raise Failed(
                f"nothing was deleted, since its conversation could not be indexed: {error}"
            ) from error
