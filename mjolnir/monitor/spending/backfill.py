"""The backfill, which enters the spend of every changed transcript that consent covers."""

from collections.abc import Mapping, Sequence

from attrs import evolve
from twisted.internet.defer import Deferred
from twisted.logger import Logger

from mjolnir.concurrency import InThread, Signal, Tasks
from mjolnir.ledger.service import Ledger
from mjolnir.model.errors import Refusal
from mjolnir.monitor.adapters.base import Adapter, AgentHome
from mjolnir.monitor.interfaces import Grants
from mjolnir.monitor.spending.bulk import Job, SpendBatch
from mjolnir.monitor.spending.reader_processes import ReaderProcesses
from mjolnir.monitor.spending.responses import source_of
from mjolnir.shapes.spending import BackfillProgress

_log = Logger()


class Backfill:
    """It runs at each start and change of consent. Cutting it short loses only time."""

    def __init__(
        self,
        in_thread: InThread,
        ledger: Ledger,
        grants: Grants,
        adapters: Sequence[Adapter],
        home: AgentHome,
        reader_processes: ReaderProcesses,
    ) -> None:
        self._in_thread = in_thread
        self._ledger = ledger
        self._grants = grants
        self._adapters = adapters
        self._home = home
        self._reader_processes = reader_processes
        self._tasks = Tasks()
        self._granted: list[Adapter] = []
        self._running: Deferred[None] | None = None
        self._ended = Signal()
        self.progress = BackfillProgress(is_running=False)

    def start(self) -> None:
        self._grants.subscribe(self._consent_changed)
        self._consent_changed()

    async def stop(self) -> None:
        self._adapters = self._granted = []
        await self._tasks.stop()

    async def finished(self) -> None:
        await self._ended.until(lambda: not self.progress.is_running)

    def _consent_changed(self) -> None:
        granted = [a for a in self._adapters if self._grants.is_granted(a.name, a.read_permission)]
        if granted != self._granted:
            self._granted = granted
            self.progress = BackfillProgress(is_running=True)
            if self._running is not None:
                self._running.cancel()
            self._running = self._tasks.start("Reading transcripts", self._run(granted))

    async def _run(self, adapters: list[Adapter]) -> None:
        try:
            known = await self._ledger.sources()
            jobs = await self._in_thread(_unread, adapters, self._home, known)
            self.progress = evolve(self.progress, total=len(jobs))
            if jobs:
                self._tasks.start("Loading prices", self._ledger.prepare())
                await self._reader_processes.read(jobs, self._enter)
        except (Refusal, OSError) as error:
            self._note(str(error))
        finally:
            if adapters is self._granted:
                self.progress = evolve(self.progress, is_running=False)
                self._ended.notify()

    async def _enter(self, batch: SpendBatch) -> None:
        await self._ledger.post(batch.postings, batch.read)
        self.progress = evolve(self.progress, read=self.progress.read + len(batch.read))
        for problem in batch.problems:
            self._note(problem)

    def _note(self, problem: str) -> None:
        _log.warn("Some spend is not in the ledger: {problem}", problem=problem)
        self.progress = evolve(self.progress, problem=problem)


def _unread(adapters: Sequence[Adapter], home: AgentHome, known: Mapping[str, str]) -> list[Job]:
    """Oldest first, so that a response is met in its own transcript before it is in a copy."""
    jobs = {
        name: (adapter.name, transcript)
        for adapter in adapters
        for transcript in adapter.transcripts_below(adapter.all_roots(home))
        for name, stamp in [source_of(transcript)]
        if known.get(name) != stamp
    }
    return sorted(jobs.values(), key=lambda job: job[1].modified)
