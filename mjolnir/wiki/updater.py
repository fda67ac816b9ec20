"""Scheduling updates of the index from one source."""

from typing import Protocol

from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Signal, Tasks
from mjolnir.model.errors import Refusal

_ROUTINE_SECONDS = 3600

_log = Logger()


class IndexSource(Protocol):
    @property
    def is_behind(self) -> bool: ...

    async def catch_up(self) -> None: ...


class IndexUpdater:
    """Keeps the index up with one source: at the start, when asked, and an hour after a change."""

    def __init__(self, clock: IReactorTime, source: IndexSource, changed: Signal) -> None:
        self._clock = clock
        self._source = source
        self._changed = changed
        self._tasks = Tasks()
        self._ended = Signal()
        self._asked = self._served = 0
        self.problem: str | None = None

    @property
    def is_first_pass(self) -> bool:
        return not self._served

    @property
    def is_working(self) -> bool:
        return self._served < self._asked

    def start(self) -> None:
        self.top_up()
        self._tasks.start_loop("The wiki's routine", self._clock, self._routine)

    async def stop(self) -> None:
        await self._tasks.stop()

    def top_up(self) -> None:
        if self._source.is_behind:
            was_working, self._asked = self.is_working, self._asked + 1
            if not was_working:
                self._tasks.start("Indexing conversations", self._work())

    async def caught_up(self) -> None:
        """With all that had changed when `top_up` was last called."""
        asked = self._asked
        await self._ended.until(lambda: self._served >= asked)

    async def _routine(self) -> None:
        while True:
            await self._changed.until(lambda: self._source.is_behind)
            await deferLater(self._clock, _ROUTINE_SECONDS)
            self.top_up()

    async def _work(self) -> None:
        try:
            while True:
                asked = self._asked
                await self._source.catch_up()
                self._served, self.problem = asked, None
                if not self.is_working:
                    break
                self._ended.notify()
        except Refusal as error:
            if self.problem != str(error):
                _log.warn("Conversations are not being indexed: {error}", error=str(error))
            self.problem = str(error)
        finally:
            self._served = self._asked
            self._ended.notify()
