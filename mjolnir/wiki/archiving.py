"""`archive_after_days`: destroying old suspended sessions that hold nothing found only there."""

from contextlib import suppress

from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Tasks, now_ms, within
from mjolnir.model.errors import Refusal
from mjolnir.model.session import Phase
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.feed import Feed
from mjolnir.sessions.lifecycle.machine import Lifecycle
from mjolnir.sessions.lifecycle.runner import Runner
from mjolnir.sessions.registry import Registry
from mjolnir.store.database import Database
from mjolnir.store.sessions import published_and_suspended
from mjolnir.wiki.managed import ManagedConversations

_DAY_MS = 86_400_000
_PAUSE_SECONDS = 3600

_log = Logger()


class Archiver:
    """It looks at the start, and then at most hourly: after a change, or once a session is due."""

    def __init__(
        self,
        clock: IReactorTime,
        database: Database,
        configuration: Configuration,
        feed: Feed,
        registry: Registry,
        runner: Runner,
        conversations: ManagedConversations,
    ) -> None:
        self._clock = clock
        self._database = database
        self._configuration = configuration
        self._feed = feed
        self._registry = registry
        self._runner = runner
        self._conversations = conversations
        self._tasks = Tasks()

    def start(self) -> None:
        self._tasks.start_loop("Archiving old sessions", self._clock, self._watch)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def _watch(self) -> None:
        while True:
            version = self._feed.version
            try:
                due_ms = await self._sweep()
            except Refusal as error:
                _log.warn("Old sessions are not being archived: {error}", error=str(error))
                due_ms = 0
            await self._rest(version, due_ms)
            await self._configuration.latest_usable()

    async def _rest(self, version: int, due_ms: int | None) -> None:
        change = self._feed.changed.until(lambda: self._feed.version != version)
        if due_ms is None:
            await change
        else:
            with suppress(TimeoutError):
                seconds = max(due_ms - now_ms(self._clock), 0) / 1000
                await within(seconds, self._clock, change, counting_sleep=True)
        await deferLater(self._clock, _PAUSE_SECONDS)

    async def _sweep(self) -> int | None:
        """When the next one is due."""
        if (days := self._configuration.last_good.sessionwiki.archive_after_days) is None:
            return None
        for session_id, at_ms in await self._database.read(published_and_suspended):
            if (due_ms := at_ms + days * _DAY_MS) > now_ms(self._clock):
                return due_ms
            await self._archive(session_id, at_ms)
        return None

    async def _archive(self, session_id: str, at_ms: int) -> None:
        # First, so that a bad index leaves the session suspended rather than failed.
        await self._conversations.enter(session_id)
        session = await self._registry.find(session_id)
        has_prompts = session.snapshot.conversation.state.queue or session.snapshot.unsent_prompts
        if session.record.updated_at_ms == at_ms and not has_prompts:
            _log.info("Archiving session {id}", id=session_id)
            run = await self._runner.request(session, Lifecycle.destroy, only_from=Phase.SUSPENDED)
            await run.outcome()
