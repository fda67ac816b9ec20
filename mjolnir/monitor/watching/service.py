"""The watchers that consent allows, and the one look at the machine's processes that they share."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from twisted.internet.defer import DeferredLock
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Signal, Tasks, uninterrupted
from mjolnir.monitor.adapters.base import Adapter
from mjolnir.monitor.consent.permissions import PROCESS_ENVIRONMENT
from mjolnir.monitor.interfaces import Grants, HookReport, Process
from mjolnir.monitor.watching.context import Context

if TYPE_CHECKING:
    from mjolnir.monitor.watching.watcher import AgentWatcher

# Nothing tells an ordinary user that a process has started.
SCAN_SECONDS = 1
_SCANS_BETWEEN_WALKS = 5

_log = Logger()


class Monitor:
    """A `Listener`. With nothing granted it has no thread, timer or open file."""

    def __init__(
        self,
        context: Context,
        adapters: Sequence[Adapter],
        grants: Grants,
        from_thread: Callable[[Callable[[], None]], object],
    ) -> None:
        self._context = context
        self._adapters = adapters
        self._grants = grants
        self._from_thread = from_thread
        self._watchers: dict[str, AgentWatcher] = {}
        self._watchers_changed = Signal()
        self._tasks = Tasks()
        self._scanning = DeferredLock()
        self._scans = 0
        self._is_running = False
        grants.subscribe(self._follow_consent)

    def start(self) -> None:
        self._is_running = True
        self._follow_consent()
        self._tasks.start_loop(
            "Looking for agents' processes", self._context.clock, self._keep_scanning
        )

    async def stop(self) -> None:
        self._is_running = False
        while self._watchers:
            self._retire(next(iter(self._watchers)), forget=False)
        await self._tasks.stop()

    async def hear(self, report: HookReport) -> None:
        if watcher := self._watchers.get(report.adapter):
            await watcher.hear(report)

    def _follow_consent(self) -> None:
        for adapter in self._adapters if self._is_running else ():
            if not self._grants.is_granted(adapter.name, adapter.read_permission):
                self._retire(adapter.name, forget=True)
            elif adapter.name not in self._watchers:
                from mjolnir.monitor.watching.watcher import AgentWatcher

                watcher = AgentWatcher(self._context, adapter, self._from_thread, self._scan)
                self._watchers[adapter.name] = watcher
                watcher.start()
        self._watchers_changed.notify()

    def _retire(self, name: str, *, forget: bool) -> None:
        async def stop(watcher: "AgentWatcher") -> None:
            await uninterrupted(watcher.stop(forget=forget))

        if watcher := self._watchers.pop(name, None):
            self._tasks.start(f"Ceasing to watch {name}", stop(watcher))

    async def _keep_scanning(self) -> None:
        while True:
            await self._watchers_changed.until(lambda: self._watchers)
            await self._scan()
            await deferLater(self._context.clock, SCAN_SECONDS)

    async def _scan(self) -> None:
        await self._scanning.acquire()
        # The source is never used by two threads, even if whoever asked has been cancelled.
        scanned = self._context.in_thread(
            self._look,
            watchers := list(self._watchers.values()),
            self._grants.is_granted(*PROCESS_ENVIRONMENT),
        )
        try:
            processes = await uninterrupted(scanned)
        finally:
            self._scanning.release()
        for watcher in watchers if processes is not None else ():
            watcher.see([each for each in processes or () if each.adapter == watcher.adapter.name])

    def _look(
        self, watchers: list["AgentWatcher"], with_environment: bool
    ) -> Sequence[Process] | None:
        self._scans += 1
        with _log.failuresHandled("Could not look for agents' processes"):
            for watcher in watchers:
                watcher.transcript_files.check(self._scans % _SCANS_BETWEEN_WALKS == 0)
            adapters = [watcher.adapter for watcher in watchers]
            return self._context.processes.scan(adapters, with_environment)
        return None
