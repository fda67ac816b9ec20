"""Keeping a person's comments on a session's changes, and sending them as one prompt."""

import hashlib
from uuid import uuid4
from weakref import WeakKeyDictionary

from twisted.internet.defer import DeferredLock

from mjolnir.concurrency import uninterrupted
from mjolnir.model.comments import Comment, review_prompt
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.session import Session
from mjolnir.shapes.validators import PROMPT_BYTES
from mjolnir.store.comments import drafts, drop_comment, is_claimed, reassign, save_comment, turn_of
from mjolnir.store.database import Database


class Comments:
    def __init__(self, database: Database, prompts: Prompts) -> None:
        self._database = database
        self._prompts = prompts
        self._locks = WeakKeyDictionary[Session, DeferredLock]()

    async def of(self, session: Session) -> list[Comment]:
        found = await self._database.read(drafts, session.id)
        return [comment for batch in found.values() for comment in batch]

    async def save(self, session: Session, comment: Comment) -> None:
        async with self._lock(session):
            await self._require_free(session, comment.id)
            others = [each for each in await self.of(session) if each.id != comment.id]
            if len(review_prompt([*others, comment]).encode()) > PROMPT_BYTES:
                raise Invalid("the comments would be over a prompt's 1 MiB; send the others first")
            await self._database.write(save_comment, session.id, comment)

    async def remove(self, session: Session, comment_id: str) -> None:
        async with self._lock(session):
            await self._require_free(session, comment_id)
            await self._database.write(drop_comment, session.id, comment_id)

    async def send(self, session: Session, request_id: str | None) -> int:
        """The turn id. Comments are given their command id first, so none can be sent twice."""
        digest = hashlib.sha256((request_id or uuid4().hex).encode()).hexdigest()
        return await uninterrupted(self._send_all(session, f"comments-{digest[:32]}"))

    async def _send_all(self, session: Session, command_id: str) -> int:
        async with self._lock(session):
            if turn_id := await self._database.read(turn_of, session.id, command_id):
                return turn_id
            batches = await self._database.read(drafts, session.id)
            # Those whose fate is unknown go again just as they went before.
            for earlier in filter(None, batches):
                turn_id = await self._send(session, earlier, batches[earlier])
            if None in batches and command_id not in batches:
                turn_id = await self._claim_and_send(session, command_id, batches[None])
            if turn_id is None:
                raise Conflict("there are no comments to send")
            return turn_id

    async def _claim_and_send(self, session: Session, command_id: str, batch: list[Comment]) -> int:
        await self._database.write(reassign, session.id, None, command_id)
        try:
            return await self._send(session, command_id, batch)
        except (Conflict, Invalid):
            await self._database.write(reassign, session.id, command_id, None)
            raise

    async def _send(self, session: Session, command_id: str, batch: list[Comment]) -> int:
        return await self._prompts.send(session, review_prompt(batch), command_id, queue=True)

    async def _require_free(self, session: Session, comment_id: str) -> None:
        if await self._database.read(is_claimed, session.id, comment_id):
            raise Conflict("that comment has been sent, or is on its way, so it cannot be changed")

    def _lock(self, session: Session) -> DeferredLock:
        return self._locks.setdefault(session, DeferredLock())
