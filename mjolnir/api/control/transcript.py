"""Routes that read a conversation and its usage in pages, and follow it live."""

from typing import Annotated

from attrs import frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.api.control.events import ResumingRequest, resume_cursor
from mjolnir.api.control.views import session_view, turn_view
from mjolnir.model.errors import Invalid
from mjolnir.model.snapshot import Snapshot
from mjolnir.model.transcript import Item
from mjolnir.sessions.conversation.transcripts import Transcripts
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.shapes.annotations import Sends
from mjolnir.shapes.prompts import SlashCommandList
from mjolnir.shapes.sessions import SessionView
from mjolnir.shapes.transcript import (
    Execution,
    History,
    HistoryCursor,
    HistoryQuery,
    LiveQuery,
    PageQuery,
    Transcript,
    TranscriptQuery,
    UsagePage,
)
from mjolnir.web.events import EventSink, EventStream, Frame
from mjolnir.web.handlers import typed

_LIVE_REST_SECONDS = 0.02

LiveStream = Annotated[EventStream, Sends(("item",), Item), Sends(("session",), SessionView)]


def _execution(session: Snapshot) -> Execution:
    phase, turn = session.activity.chat_phase, session.conversation.state.turn
    return Execution(phase, turn.started_at_ms if turn and phase == "running" else None)


@frozen
class TranscriptResource:
    app = Klein()

    _clock: IReactorTime
    _registry: Registry
    _transcripts: Transcripts

    @app.route("/sessions/<session_id>/transcript", methods=["GET"])
    @typed()
    async def page(self, session_id: str, query: TranscriptQuery) -> Transcript:
        """Read the items that changed after a sequence number. Go on from `next_after_seq`.

        `limit` is at most 1000. `finished_only` gives only agent messages that have closed.
        """
        session = await self._registry.find(session_id)
        # Taken first, so that `idle` never comes with a page from before the turn ended.
        execution = _execution(session.snapshot)
        if query.finished_only:
            page = await self._transcripts.finished(session, query.after_seq, query.size)
        else:
            page = await self._transcripts.page(session, query.after_seq, query.size, query.role)
        return Transcript(session.id, page.latest_seq, page.next_after_seq, execution, page.items)

    @app.route("/sessions/<session_id>/history", methods=["GET"])
    @typed()
    async def history(self, session_id: str, query: HistoryQuery) -> History:
        """Read backwards from the newest item, in pages that new messages do not shift."""
        before, session = query.before, await self._registry.find(session_id)
        frontier = session.cursor
        page = await self._transcripts.history(session, before)
        first = page.items[0] if page.has_earlier else None
        cursor = HistoryCursor(first.position, first.stable_id) if first else None
        return History(page.items, cursor, frontier)

    @app.route("/sessions/<session_id>/commands", methods=["GET"])
    @typed()
    async def commands(self, session_id: str) -> SlashCommandList:
        """List the slash commands that the agent last offered. Send one as a prompt."""
        session = await self._registry.find(session_id)
        return SlashCommandList(await self._transcripts.slash_commands(session))

    @app.route("/sessions/<session_id>/live", methods=["GET"])
    @typed()
    async def live(self, session_id: str, query: LiveQuery, request: ResumingRequest) -> LiveStream:
        """Follow a session: `item` frames carry new text, and `session` frames its state."""
        session = await self._registry.find(session_id)
        cursor = resume_cursor(query.after_seq, request) or 0
        if not 0 <= cursor <= session.cursor:
            raise Invalid(f"the cursor {cursor} is not between 0 and {session.cursor}")
        return EventStream(lambda sink: self._follow(session, cursor, sink))

    async def _follow(self, session: Session, cursor: int, sink: EventSink) -> None:
        shown = None
        while not (now := session.snapshot).is_gone:
            while cursor < now.conversation.cursor:
                items, cursor = await self._transcripts.appended_since(session, cursor)
                if not items:
                    break
                frames = [Frame("item", item) for item in items[:-1]]
                await sink.send([*frames, Frame("item", items[-1], cursor)])
            if (view := session_view(now)) != shown:
                shown = view
                await sink.send([Frame("session", view)])
            await deferLater(self._clock, _LIVE_REST_SECONDS)
            await session.changed.until(lambda: session.snapshot is not now)


@frozen
class UsageResource:
    app = Klein()

    _registry: Registry
    _transcripts: Transcripts

    @app.route("/sessions/<session_id>/usage", methods=["GET"])
    @typed()
    async def usage(self, session_id: str, query: PageQuery) -> UsagePage:
        """Read what each turn consumed. The totals and coverage are of the whole session."""
        session = await self._registry.find(session_id)
        turns, summary = await self._transcripts.usage(session, query.after_seq, query.size)
        return UsagePage(
            session_id=session.id,
            turns=tuple(map(turn_view, turns)),
            next_after_seq=turns[-1].completed_ordinal if turns else query.after_seq,
            latest_seq=summary.latest_seq,
            totals=summary.totals,
            coverage=summary.coverage,
            provider_session_cost=summary.provider_session_cost,
        )
