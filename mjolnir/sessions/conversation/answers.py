"""Passing on a person's answer to an agent's question."""

from attrs import frozen

from mjolnir.concurrency import uninterrupted
from mjolnir.model.errors import NotFound
from mjolnir.protocol import Json
from mjolnir.sessions.environments.personal_setup import PersonalSetup
from mjolnir.sessions.environments.workers import Workers
from mjolnir.sessions.session import Session


@frozen
class Answers:
    _workers: Workers
    _personal_setup: PersonalSetup

    async def give(self, session: Session, elicitation_id: str, answer: Json) -> None:
        pending = {each["id"]: each for each in session.snapshot.pending_elicitations}
        if elicitation_id not in pending:
            raise NotFound(f"the session has no pending request {elicitation_id!r}")
        await uninterrupted(self._give(session, pending[elicitation_id], answer))

    async def _give(self, session: Session, request: Json, answer: Json) -> None:
        await self._workers.request(session, "respond", {"elicitation_id": request["id"], **answer})
        await self._personal_setup.note_answer(session, request, answer)
