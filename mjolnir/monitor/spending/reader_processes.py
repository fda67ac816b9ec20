"""Reading transcripts on every core, in processes that cannot slow the reactor."""

import json
import os
import sys
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import orjson
from attrs import astuple, frozen
from twisted.internet.defer import Deferred, DeferredList
from twisted.internet.error import ProcessDone, ProcessExitedAlready
from twisted.internet.interfaces import IReactorProcess
from twisted.internet.protocol import ProcessProtocol
from twisted.python.failure import Failure

from mjolnir.concurrency import InThread, Signal
from mjolnir.model.errors import Failed
from mjolnir.model.spend import Account
from mjolnir.monitor.spending import bulk
from mjolnir.monitor.spending.bulk import Job, SpendBatch

# Less than this is read sooner than a process starts.
_BYTES_FOR_A_PROCESS = 8 * 2**20
_WAITING_BATCHES = 4
_KEPT_COMPLAINT = 2000
# Else glibc gives each file's memory back, and a fifth of the time goes on getting it again.
_KEEP_MEMORY = dict.fromkeys(("MALLOC_TOP_PAD_", "MALLOC_MMAP_THRESHOLD_"), str(8 * 2**20))

Deliver = Callable[[SpendBatch], Awaitable[None]]


@frozen
class ReaderProcesses:
    _processes: IReactorProcess
    _in_thread: InThread
    _environ: Mapping[str, str]

    async def read(self, jobs: Sequence[Job], deliver: Deliver) -> None:
        """If one process fails, the rest finish first."""
        worth = sum(transcript.size for _, transcript in jobs) // _BYTES_FOR_A_PROCESS
        number = min(worth, len(jobs), os.cpu_count() or 1)
        if not number:
            batches = bulk.batches(jobs)
            while batch := await self._in_thread(lambda: next(batches, None)):
                await deliver(batch)
            return
        shares = (self._in_process(jobs[first::number], deliver) for first in range(number))
        results = await DeferredList(map(Deferred.fromCoroutine, shares), consumeErrors=True)
        for _, result in results:
            if isinstance(result, Failure):
                result.raiseException()

    async def _in_process(self, jobs: Sequence[Job], deliver: Deliver) -> None:
        request = await self._in_thread(_request, jobs)
        reader = _Reader()
        argv = [sys.executable, "-P", "-m", bulk.__name__]
        environ = {**self._environ, **_KEEP_MEMORY}
        process: Any = self._processes.spawnProcess(reader, argv[0], argv, environ)
        process.write(request)
        process.closeStdin()
        try:
            while line := await reader.next_line():
                postings, read, problems = orjson.loads(line)
                postings = [(Account(*account), responses) for account, responses in postings]
                await deliver(SpendBatch(postings, read, problems))
        finally:
            with suppress(ProcessExitedAlready):
                process.signalProcess("KILL")
            process.resumeProducing()


def _request(jobs: Sequence[Job]) -> bytes:
    return json.dumps([(agent, astuple(transcript)) for agent, transcript in jobs]).encode()


class _Reader(ProcessProtocol):
    transport: Any

    def __init__(self) -> None:
        self._lines: deque[bytes] = deque()
        self._partial = b""
        self._complaint = b""
        self._ending: Failure | None = None
        self._changed = Signal()

    async def next_line(self) -> bytes | None:
        if len(self._lines) < _WAITING_BATCHES:
            self.transport.resumeProducing()
        await self._changed.until(lambda: self._lines or self._ending)
        if self._lines:
            return self._lines.popleft()
        if self._ending and not isinstance(self._ending.value, ProcessDone):
            raise Failed(self._complaint.decode(errors="replace") or str(self._ending.value))
        return None

    def outReceived(self, data: bytes) -> None:
        self._partial += data
        if b"\n" in data:
            *lines, self._partial = self._partial.split(b"\n")
            self._lines += lines
            if len(self._lines) >= _WAITING_BATCHES:
                self.transport.pauseProducing()
            self._changed.notify()

    def errReceived(self, data: bytes) -> None:
        self._complaint = (self._complaint + data)[-_KEPT_COMPLAINT:]

    def processEnded(self, reason: Failure) -> None:
        self._ending = reason
        self._changed.notify()
