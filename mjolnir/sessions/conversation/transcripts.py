"""Reading a conversation from the store, whatever has become of its worker."""

from collections.abc import Sequence

from attrs import evolve

from mjolnir.model.errors import NotFound
from mjolnir.model.history import marked
from mjolnir.model.slash_commands import SlashCommand
from mjolnir.model.transcript import HistoryPage, Item, Role, TranscriptPage
from mjolnir.model.turns import Turn
from mjolnir.model.usage import UsageSummary
from mjolnir.sessions.session import Session
from mjolnir.store.conversations import slash_commands, usage_page
from mjolnir.store.database import Database
from mjolnir.store.transcript import (
    ALL_ROLES,
    appended_since,
    finished_page,
    history_page,
    transcript_page,
    turn_summary,
)


class Transcripts:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def page(
        self, session: Session, after: int, limit: int, roles: Sequence[Role]
    ) -> TranscriptPage:
        _require_transcript(session)
        wanted = roles or ALL_ROLES
        page = await self._database.read(transcript_page, session.id, after, limit, wanted)
        return evolve(page, items=_marked(session, page.items))

    async def finished(self, session: Session, after: int, limit: int) -> TranscriptPage:
        _require_transcript(session)
        page = await self._database.read(finished_page, session.id, after, limit)
        return evolve(page, items=_marked(session, page.items))

    async def history(self, session: Session, before: tuple[int, str] | None) -> HistoryPage:
        _require_transcript(session)
        page = await self._database.read(history_page, session.id, before)
        return evolve(page, items=_marked(session, page.items))

    async def last_message(self, session: Session, turn: Turn) -> str | None:
        return (await self._database.read(turn_summary, session.id, turn))[0]

    async def usage(
        self, session: Session, after: int, limit: int
    ) -> tuple[list[Turn], UsageSummary]:
        return await self._database.read(usage_page, session.id, after, limit)

    async def slash_commands(self, session: Session) -> tuple[SlashCommand, ...]:
        return await self._database.read(slash_commands, session.id)

    async def appended_since(self, session: Session, after: int) -> tuple[Sequence[Item], int]:
        items, cursor = await self._database.read(appended_since, session.id, after)
        return _marked(session, items), cursor


def _marked(session: Session, items: Sequence[Item]) -> tuple[Item, ...]:
    return marked(items, session.snapshot.conversation.abandoned)


def _require_transcript(session: Session) -> None:
    if session.cursor == 0 and not session.record.phase.is_starting:
        raise NotFound("no transcript was recorded for this session")
