"""Listing a session's queued prompts, and editing or removing one."""

from attrs import frozen

from mjolnir.model.errors import Conflict, Invalid
from mjolnir.model.session import QueuedPrompt
from mjolnir.sessions.conversation.prompts import Prompts
from mjolnir.sessions.environments.workers import command
from mjolnir.sessions.session import Session
from mjolnir.store.conversations import queued_prompts
from mjolnir.store.database import Database


@frozen
class PromptQueue:
    """The worker has the last word, so a change never reaches a prompt that has begun."""

    _database: Database
    _prompts: Prompts

    async def of(self, session: Session) -> list[QueuedPrompt]:
        """The next to run first."""
        return await self._database.read(queued_prompts, session.id)

    async def edit(self, session: Session, turn_id: int, text: str) -> None:
        if text.strip() == "/clear":
            raise Invalid("a prompt cannot be edited into /clear; remove it, and send /clear")
        queued = await self._find(session, turn_id)
        if not queued.can_edit:
            raise Conflict(f"turn {turn_id} is not a prompt that you wrote; it can only be removed")
        edit = command({"kind": "edit_prompt", "target": queued.command_id, "text": text})
        await self._prompts.submit(session, edit)

    async def remove(self, session: Session, turn_id: int) -> None:
        queued = await self._find(session, turn_id)
        await self._prompts.submit(
            session, command({"kind": "withdraw", "target": queued.command_id})
        )

    async def clear(self, session: Session, command_id: str | None) -> int:
        return await self._prompts.submit(session, command({"kind": "clear_queue"}, command_id))

    async def _find(self, session: Session, turn_id: int) -> QueuedPrompt:
        for each in await self.of(session):
            if each.turn_id == turn_id:
                return each
        raise Conflict(f"turn {turn_id} is not in the queue; it may have begun, or been removed")
