"""Keeping one session attached to its worker, for as long as it takes."""

from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

from twisted.application.internet import backoffPolicy
from twisted.internet.defer import CancelledError
from twisted.internet.interfaces import IProtocol, IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger

from mjolnir.concurrency import Signal, Tasks, within
from mjolnir.model.errors import NoWorker, Refusal, TargetMissing
from mjolnir.model.projection import Gap
from mjolnir.model.snapshot import RelayView
from mjolnir.protocol import Json, frames
from mjolnir.protocol.records import Record
from mjolnir.relay.errors import WrongWorker
from mjolnir.relay.protocol import WorkerProtocol
from mjolnir.relay.stream_reader import StreamEnded

_log = Logger()

# From a call to its `text` and `failed`.
Performer = Callable[[Json], Awaitable[Json]]

_HELLO_SECONDS = 30
# A link that held this long, or that carried a command, was not part of a crash loop.
_STEADY_SECONDS = 5
_retry_delay = backoffPolicy(initialDelay=0.05, maxDelay=15, factor=2, jitter=lambda: 0)


class Worker(Protocol):
    """How to reach a session's worker."""

    async def connect(self, protocol: IProtocol) -> None:
        """Raises NoWorker if the target answers and nothing listens there."""

    async def start(self, why: str) -> None:
        """Does nothing if it is already running."""


class Projector(Protocol):
    """What a link feeds."""

    @property
    def cursor(self) -> int: ...

    async def store(self, records: list[Record]) -> None: ...

    def relay_changed(self, view: RelayView | None) -> None: ...


class WorkerLink:
    def __init__(
        self,
        clock: IReactorTime,
        session_id: str,
        epoch: int,
        worker: Worker,
        projector: Projector,
        perform: Performer | None = None,
    ) -> None:
        self._clock = clock
        self._identity = {"session_id": session_id, "epoch": epoch}
        self._worker = worker
        self._projector = projector
        self._tasks = Tasks()
        self._changed = Signal()
        self._protocol: WorkerProtocol | None = None
        self._stopped = False
        self._restarting = False
        self._failures = 0
        self.calls = ToolCallRunner(perform, partial(self.request, "answer"))
        self.greeting: Json | None = None
        # Why it is not attached, if an attempt has failed since it last was.
        self.trouble: Exception | None = None

    @property
    def _is_attached(self) -> bool:
        return self._protocol is not None and not self._protocol.is_closed

    def start(self) -> None:
        self._projector.relay_changed(RelayView("disconnected"))
        self._tasks.start(f"the link to {self._identity['session_id']}", self._stay_attached())

    async def stop(self) -> None:
        """Let go of the worker, which carries on."""
        self._stopped = True
        self._changed.notify()
        try:
            await self.calls.stop()
        finally:
            await self._let_go()

    async def _let_go(self) -> None:
        try:
            await self._tasks.stop()
        finally:
            self._projector.relay_changed(None)

    async def reconnect(self) -> None:
        """Hang up, or cut short the wait to attach. Commands that are on their way are resent."""
        if self._protocol is not None:
            # The caller may have been woken by the link's own task, which cannot be cancelled then.
            self._protocol.close()
            return
        if self._restarting:
            return
        self._restarting = True
        try:
            await self._tasks.stop()
        finally:
            self._restarting = False
            if not self._stopped:
                self.start()

    async def request(self, method: str, params: Mapping[str, Any]) -> Json:
        """Send once, as soon as the worker is attached. Raises StreamEnded if the link is lost."""
        await self._changed.until(lambda: self._is_attached or self._stopped)
        if self._protocol is None or self._stopped:
            raise NoWorker("the daemon has let go of this session's worker")
        return await self._protocol.request(method, params)

    async def submit(self, command: Json) -> int:
        """The command's ordinal, once it is in the store too. Its id makes resending harmless."""
        while True:
            with suppress(StreamEnded):
                ordinal = int((await self.request("submit", command))["ordinal"])
                break
        self._failures = 0
        await self._changed.until(lambda: self._projector.cursor >= ordinal or self._stopped)
        if self._projector.cursor < ordinal:
            raise NoWorker("the daemon let go of this session's worker before storing the command")
        return ordinal

    async def _stay_attached(self) -> None:
        while not self._stopped:
            began = self._clock.seconds()
            try:
                await self._attach_and_follow()
            except CancelledError:
                raise
            except Exception as error:
                # Endpoints report a cancellation as an error of their own.
                if self._stopped or self._restarting:
                    return
                self.trouble = error
                self._projector.relay_changed(_view_after(error))
            was_steady = self._clock.seconds() - began > _STEADY_SECONDS
            self._failures = 0 if was_steady else self._failures + 1
            await deferLater(self._clock, _retry_delay(self._failures))

    async def _attach_and_follow(self) -> None:
        protocol = WorkerProtocol()
        try:
            await self._connect(protocol)
            hello = {
                **self._identity,
                "versions": [frames.OLDEST_VERSION, frames.VERSION],
                "after": self._projector.cursor,
            }
            greeting = await within(_HELLO_SECONDS, self._clock, protocol.greet("hello", hello))
            self.greeting = greeting
            await self._store(protocol, greeting, [])
            await protocol.follow(partial(self._store, protocol, greeting), self.calls.take)
        finally:
            self._protocol = None
            protocol.close()

    async def _connect(self, protocol: WorkerProtocol) -> None:
        try:
            await self._worker.connect(protocol)
        except NoWorker as absence:
            await self._worker.start(str(absence))
            await self._worker.connect(protocol)

    async def _store(self, protocol: WorkerProtocol, greeting: Json, records: list[Record]) -> None:
        if records:
            await self._projector.store(records)
        # Until the store has caught up, it would describe the past as the present.
        if self._protocol is None and self._projector.cursor >= greeting["ordinal"]:
            self._protocol, self.trouble = protocol, None
            self._projector.relay_changed(RelayView("connected"))
        self._changed.notify()


def _view_after(error: Exception) -> RelayView:
    match error:
        case StreamEnded():
            return RelayView("disconnected", str(error))
        case TargetMissing():
            return RelayView("target_missing", str(error))
        case WrongWorker() | Gap():
            return RelayView("projection_integrity", str(error))
        case TimeoutError():
            return RelayView("unreachable", f"the worker did not answer in {_HELLO_SECONDS} s")
        case Refusal():
            return RelayView("unreachable", str(error))
    _log.failure("a worker's records could not be stored")
    return RelayView("projection_integrity", f"{type(error).__name__}: {error}")


class ToolCallRunner:
    def __init__(
        self, perform: Performer | None, answer: Callable[[Json], Awaitable[Json]]
    ) -> None:
        self._perform = perform
        self._answer = answer
        self._tasks = Tasks()
        self._taken: set[str] = set()

    def take(self, call: Json) -> None:
        if self._perform is not None and call["id"] not in self._taken:
            self._taken.add(call["id"])
            self._tasks.start("a tool call", self._see_through(self._perform, call))

    async def stop(self) -> None:
        """What is unanswered stays with the worker, for the next link."""
        self._perform = None
        await self._tasks.stop()

    async def _see_through(self, perform: Performer, call: Json) -> None:
        answer = {"call_id": call["id"], **await perform(call)}
        with suppress(Refusal):
            while call["id"] in self._taken:
                with suppress(StreamEnded):
                    await self._answer(answer)
                    self._taken.remove(call["id"])
