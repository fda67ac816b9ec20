"""Listing the prompts that did not reach the agent, and sending or discarding one."""

import hashlib

from attrs import frozen

from mjolnir.concurrency import uninterrupted
from mjolnir.model.errors import NotFound
from mjolnir.model.session import UnsentPrompt
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.environments.attachments import Attachments
from mjolnir.sessions.session import Session
from mjolnir.store.database import Database
from mjolnir.store.unsent import drop_unsent, unsent_of


@frozen
class UnsentPrompts:
    _database: Database
    _prompts: Prompts
    _attachments: Attachments

    async def of(self, session: Session) -> list[UnsentPrompt]:
        """The oldest first."""
        kept = await self._database.read(unsent_of, session.id)
        first = session.snapshot.unsent_first_prompt
        return [first, *kept] if first else kept

    async def send(self, session: Session, prompt_id: str) -> int:
        """Its turn id. The command id follows from its own, so a crash cannot send it twice."""
        prompt = await self._find(session, prompt_id)
        command_id = f"again-{hashlib.sha256(prompt.id.encode()).hexdigest()[:32]}"
        files = [
            await self._attachments.load(session, each.id) for each in prompt.attachments or ()
        ]

        async def send() -> int:
            turn_id = await self._prompts.send(
                session, prompt.text, command_id, files=files, queue=True
            )
            await self._drop(session, prompt)
            return turn_id

        return await uninterrupted(send())

    async def discard(self, session: Session, prompt_id: str) -> None:
        await self._drop(session, await self._find(session, prompt_id))

    async def _find(self, session: Session, prompt_id: str) -> UnsentPrompt:
        for each in await self.of(session):
            if each.id == prompt_id:
                return each
        raise NotFound(f"this session has no unsent prompt {prompt_id[:130]!r}")

    async def _drop(self, session: Session, prompt: UnsentPrompt) -> None:
        first = {"first_prompt": None} if prompt.id == session.record.first_prompt_id else {}
        await session.commit_unsent(lambda db: drop_unsent(db, session.id, prompt.id), **first)
