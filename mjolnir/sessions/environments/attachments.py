"""Keeping a session's attachments in the store, and putting them where its agent runs."""

from collections.abc import AsyncIterator, Sequence

from attrs import frozen

from mjolnir.model import codec
from mjolnir.model.attachments import AttachedFile, Attachment
from mjolnir.model.errors import Conflict, NotFound
from mjolnir.protocol import Json
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.store.attachments import add_attachments, attachments_for_agent, load_attachment
from mjolnir.store.database import Database

_PIECE_BYTES = 2**18


@frozen
class Attachments:
    """The store has each before any command names it, so a target's copy can always be renewed."""

    _database: Database
    _jobs: Jobs

    async def keep(self, session: Session, files: Sequence[AttachedFile]) -> None:
        await self._database.write(add_attachments, session.id, files)

    async def load(self, session: Session, attachment_id: str) -> AttachedFile:
        found = await self._database.read(load_attachment, session.id, attachment_id)
        if found is None:
            raise NotFound(f"this session has no attachment {attachment_id[:80]!r}")
        return found

    async def send(self, session: Session, attachments: Sequence[Attachment]) -> None:
        if session.snapshot.environment is None:
            raise Conflict(f"this session is {session.record.phase.description}")
        pieces, request = self._pieces(session, attachments), _request(session, attachments)
        await self._jobs.run(
            session.environment, "attachments_put", request, source=lambda: anext(pieces, b"")
        )

    async def send_lacking(self, session: Session) -> None:
        """Those of earlier prompts too, since the agent's conversation names them."""
        if every := await self._database.read(attachments_for_agent, session.id):
            request = _request(session, every)
            found = await self._jobs.run(session.environment, "attachments_lacking", request)
            if lacking := set(found["ids"]):
                await self.send(session, [each for each in every if each.id in lacking])

    async def _pieces(
        self, session: Session, attachments: Sequence[Attachment]
    ) -> AsyncIterator[bytes]:
        for each in attachments:
            content = (await self.load(session, each.id)).content
            for start in range(0, len(content), _PIECE_BYTES):
                yield content[start : start + _PIECE_BYTES]


def _request(session: Session, attachments: Sequence[Attachment]) -> Json:
    directory = session.environment.worker_directory(session.id)
    return {"directory": directory, "attachments": codec.to_json(attachments), "umask": 0o077}
