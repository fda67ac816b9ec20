"""Entering new responses in the ledger as live transcripts grow."""

from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import InThread, Signal, Tasks
from mjolnir.ledger.service import Ledger
from mjolnir.model.errors import Failed, Refusal
from mjolnir.model.spend import Posting
from mjolnir.monitor.adapters.base import Adapter, TranscriptFile
from mjolnir.monitor.interfaces import Grants
from mjolnir.monitor.spending.responses import ResponseReader, source_of

# A session's new state is published first, and a burst of lines is one transaction.
_PAUSE_SECONDS = 0.1
_REMEMBERED = 1024

_log = Logger()


class SpendFollower:
    """It has its own place in each transcript. Losing that costs only a second reading."""

    def __init__(
        self,
        clock: IReactorTime,
        in_thread: InThread,
        ledger: Ledger,
        grants: Grants,
    ) -> None:
        self._clock = clock
        self._in_thread = in_thread
        self._ledger = ledger
        self._grants = grants
        self._tasks = Tasks()
        self._noticed = Signal()
        self._waiting: dict[str, tuple[Adapter, TranscriptFile]] = {}
        self._tallies: dict[str, ResponseReader] = {}

    def notice(self, adapter: Adapter, transcript: TranscriptFile) -> None:
        """Call this whenever a transcript has changed, a managed session's too."""
        self._waiting[source_of(transcript)[0]] = adapter, transcript
        self._noticed.notify()

    def start(self) -> None:
        self._tasks.start_loop("Following spend", self._clock, self._follow)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def _follow(self) -> None:
        while True:
            await self._noticed.until(lambda: self._waiting)
            await deferLater(self._clock, _PAUSE_SECONDS)
            waiting, self._waiting = self._waiting, {}
            for name, (adapter, transcript) in waiting.items():
                if self._grants.is_granted(adapter.name, adapter.read_permission):
                    await self._enter(name, adapter, transcript)

    async def _enter(self, name: str, adapter: Adapter, transcript: TranscriptFile) -> None:
        response_reader = self._tallies.pop(name, None) or ResponseReader(adapter.for_usage())
        try:
            postings, has_more = await self._in_thread(_read, response_reader, transcript)
            if postings:
                await self._ledger.post(postings, {})
        except Refusal as error:
            _log.warn("The spend of {name} is not entered yet: {error}", name=name, error=error)
            return
        self._tallies[name] = response_reader
        if len(self._tallies) > _REMEMBERED:
            del self._tallies[next(iter(self._tallies))]
        if has_more:
            self._waiting.setdefault(name, (adapter, transcript))


def _read(
    response_reader: ResponseReader, transcript: TranscriptFile
) -> tuple[list[Posting], bool]:
    try:
        return response_reader.read(transcript)
    except Exception as error:
        raise Failed(repr(error)) from error
