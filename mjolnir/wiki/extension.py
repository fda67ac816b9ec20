"""What the wiki does as a session is suspended or destroyed."""

from attrs import frozen
from twisted.logger import Logger

from mjolnir.model.errors import Failed, Refusal
from mjolnir.sessions.extensions import Extension
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.access import WorkAccess
from mjolnir.store.database import Database
from mjolnir.store.sessions import mark_published
from mjolnir.wiki.managed import ManagedConversations
from mjolnir.wiki.updater import IndexUpdater

_log = Logger()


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
