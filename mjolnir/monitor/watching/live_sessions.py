"""One agent's live sessions: opening, reading and ending them."""

from contextlib import suppress
from math import inf

from twisted.internet.defer import CancelledError
from twisted.logger import Logger

from mjolnir.model.errors import Failed
from mjolnir.monitor.adapters.base import Adapter, TranscriptFile
from mjolnir.monitor.reading import fold
from mjolnir.monitor.watching.context import Context
from mjolnir.monitor.watching.read_positions import ReadPosition, ReadPositions
from mjolnir.monitor.watching.session import FRESH_SECONDS, Watched
from mjolnir.monitor.watching.transcript_files import FileChanges, ReadProgress, TranscriptFiles

_RETRY_SECONDS = 2

_log = Logger()


class LiveSessions:
    """`known` has every recent transcript, most of which are never opened."""

    def __init__(
        self, context: Context, adapter: Adapter, transcript_files: TranscriptFiles
    ) -> None:
        self._context = context
        self._adapter = adapter
        self._transcript_files = transcript_files
        self._began = context.clock.seconds()
        self.read_positions = ReadPositions(context.clock, context.database, adapter.name)
        self.known: dict[str, TranscriptFile] = {}
        self.live: dict[str, Watched] = {}
        self.unread: dict[Watched, float] = {}
        """When to read each: at once, unless that has just failed."""
        self.touched: set[Watched] = set()
        self.unsaved: dict[str, Watched] = {}
        self._orphans: set[Watched] = set()
        self._has_listed = False

    async def take_in(self, changes: FileChanges) -> None:
        # What was there at the start is the backfill's to read.
        arrived = [
            each
            for each in changes.transcripts
            if self._has_listed and self.known.get(each.session_id) != each
        ]
        self._has_listed = True
        current = {each.session_id: each for each in changes.transcripts if not each.is_archived}
        self.known |= current
        for session in self.live.values():
            path = session.transcript and session.transcript.path
            if path and (changes.is_everything or path in changes.paths):
                self.unread[session] = 0
        for session_id, transcript in current.items():
            if session_id in self.live or self._now - transcript.modified < FRESH_SECONDS:
                await self.open(transcript, transcript.modified)
        for transcript in arrived:
            if transcript.is_archived or transcript.session_id not in self.live:
                self._context.grew(self._adapter, transcript)

    async def open(self, transcript: TranscriptFile, alive_at: float) -> Watched | None:
        """None if it, or its parent, has ended since that sign of life."""
        session = self.live.get(transcript.session_id)
        if session is None:
            read_position = await self.stored(transcript.session_id) or ReadPosition(int(self._now))
            if read_position.ended_at >= alive_at:
                return None
            session = Watched(transcript.session_id, self._adapter, transcript, read_position, 0)
            session.was_running_unseen = transcript.modified < self._began
            # Written to since the watch began, it has outlived whichever process it once had.
            session.note(
                ended_at=0, process=read_position.process if session.was_running_unseen else None
            )
            self.live[session.id] = session
            if not await self._join_family(session, alive_at):
                self.drop(session)
                return None
        elif session.parent is None and transcript.parent_id != session.parent_id:
            session.transcript = transcript  # Some agents record the link late.
            await self._join_family(session, alive_at)
        session.transcript = transcript
        session.alive_at = max(session.alive_at, min(alive_at, self._now))
        self.unread[session] = 0
        return session

    async def stored(self, session_id: str) -> ReadPosition | None:
        if session_id in self.unsaved:
            return self.unsaved[session_id].read_position
        with suppress(Failed):
            return await self.read_positions.load(session_id)
        return None

    async def read(self) -> None:
        """A bounded part of each, so that a long transcript does not hold up its neighbours."""
        prices = self._context.prices
        for session, due in list(self.unread.items()):
            if due > self._now or session not in self.unread or session.transcript is None:
                continue
            await prices.load()
            try:
                progress = await self._context.in_thread(
                    self._transcript_files.read,
                    session.transcript,
                    session.read_position,
                    self._now,
                    prices,
                )
            except CancelledError:
                raise
            except Exception as error:
                if not due:
                    _log.warn("Cannot read {id} yet: {error!r}", id=session.id, error=error)
                self.unread[session] = self._now + _RETRY_SECONDS
            else:
                self._advance(session, progress)

    @property
    def next_read_at(self) -> float:
        return min(self.unread.values(), default=inf)

    def note(self, session: Watched, **changes: object) -> None:
        session.note(**changes)
        self.touched.add(session)
        if session.transcript is not None:
            self.unsaved[session.id] = session

    def end(self, session: Watched) -> None:
        """It stays gone, after a restart too, until it is written to again."""
        self.note(session, process=None, ended_at=self._now)
        self.drop(session)

    def drop(self, session: Watched) -> None:
        for child in list(session.children):
            self.drop(child)
        if session.parent is not None:
            session.parent.children.remove(session)
            self.touched.add(session.parent)
            session.parent = None
        self.live.pop(session.id, None)
        self.unread.pop(session, None)
        self.touched.discard(session)
        self._orphans.discard(session)
        self._context.visible_sessions.unwatch(session.id)

    @property
    def _now(self) -> float:
        return self._context.clock.seconds()

    async def _join_family(self, session: Watched, alive_at: float) -> bool:
        if parent_transcript := self.known.get(session.parent_id or ""):
            parent = await self.open(parent_transcript, alive_at)
            if parent is None:
                return False
            _adopt(parent, session)
        elif session.parent_id is not None:
            self._orphans.add(session)
        for orphan in [each for each in self._orphans if each.parent_id == session.id]:
            self._orphans.remove(orphan)
            _adopt(session, orphan)
        return True

    def _advance(self, session: Watched, progress: ReadProgress) -> None:
        assert session.transcript is not None
        session.has_news |= progress.read_position is not session.read_position
        session.read_position = progress.read_position
        if progress.has_more:
            self.unread[session] = 0
            self.unsaved[session.id] = session
            return
        del self.unread[session]
        if progress.is_archived or (progress.is_gone and not session.is_caught_up):
            self.known.pop(session.id, None)
            self.end(session)
            return
        session.is_caught_up = True
        session.removed_at = (session.removed_at or self._now) if progress.is_gone else None
        self.touched.add(session)
        if session.has_news:
            session.has_news = False
            count = session.read_position.event_count + 1
            self.note(session, size=session.transcript.size, event_count=count)
            self._context.grew(self._adapter, session.transcript)
        while session.heard:
            events, at = session.heard.pop(0)
            self.note(session, reading=fold(session.reading, events, at, self._context.prices))


def _adopt(parent: Watched, child: Watched) -> None:
    if child.parent is None and parent.top is not child:
        child.parent = parent
        parent.children.append(child)
