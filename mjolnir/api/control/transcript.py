"""Reading a conversation in pages, and following it live."""

from typing import Annotated, Literal

from attrs import field, frozen
from klein import Klein
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.api.control import validators
from mjolnir.api.control.events import ResumingRequest, resume_cursor
from mjolnir.api.control.views import SessionView
from mjolnir.model.errors import Invalid
from mjolnir.model.snapshot import Snapshot
from mjolnir.model.transcript import Item, Role
from mjolnir.sessions.conversation.transcripts import Transcripts
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.session import Session
from mjolnir.web.contract import Sends
from mjolnir.web.events import EventSink, EventStream, Frame
from mjolnir.web.handlers import typed

_LARGEST_PAGE = 1000
_LIVE_REST_SECONDS = 0.02

LiveStream = Annotated[EventStream, Sends(("item",), Item), Sends(("session",), SessionView)]


@frozen
class PageQuery:
    after_seq: int = field(default=0, validator=validators.not_negative)
    limit: int = field(default=200, validator=validators.not_negative)

    @property
    def size(self) -> int:
        return min(max(self.limit, 1), _LARGEST_PAGE)


@frozen
class TranscriptQuery(PageQuery):
    role: tuple[Role, ...] = ()
    finished_only: bool = False

    def __attrs_post_init__(self) -> None:
        if self.finished_only and set(self.role) - {"agent"}:
            raise Invalid("`finished_only` gives only agent messages, so it takes no other role")


@frozen
class HistoryQuery:
    before_position: int | None = field(default=None, validator=validators.not_negative)
    before_id: str | None = None

    @property
    def before(self) -> tuple[int, str] | None:
        if self.before_position is not None and self.before_id is not None:
            return self.before_position, self.before_id
        if self.before_position is None and self.before_id is None:
            return None
        raise Invalid("`before_position` and `before_id` go together")


@frozen
class HistoryCursor:
    position: int
    stable_id: str


@frozen
class History:
    """For the page before, pass `before` as `before_position` and `before_id`."""

    items: tuple[Item, ...]
    before: HistoryCursor | None
    frontier: int


@frozen
class LiveQuery:
    after_seq: int | None = field(default=None, validator=validators.not_negative)


@frozen
class Execution:
    state: Literal["idle", "running", "closing", "closed"]
    started_at_ms: int | None = None

    @classmethod
    def of(cls, session: Snapshot) -> "Execution":
        phase, turn = session.activity.chat_phase, session.conversation.state.turn
        return cls(phase, turn.started_at_ms if turn and phase == "running" else None)


@frozen
class Transcript:
    session_id: str
    latest_seq: int
    next_after_seq: int
    execution: Execution
    items: tuple[Item, ...]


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
        execution = Execution.of(session.snapshot)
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
            if (view := SessionView.of(now)) != shown:
                shown = view
                await sink.send([Frame("session", view)])
            await deferLater(self._clock, _LIVE_REST_SECONDS)
            await session.changed.until(lambda: session.snapshot is not now)
