"""Helpers for waiting, and `Tasks`, which owns what the daemon runs in the background."""

from collections.abc import Awaitable, Callable, Coroutine, Generator
from functools import partial
from typing import Any, ParamSpec, Protocol, TypeVar

from twisted.internet.defer import CancelledError, Deferred, DeferredList, FirstError
from twisted.internet.interfaces import IDelayedCall, IReactorTime
from twisted.internet.task import deferLater
from twisted.logger import Logger
from twisted.python.failure import Failure

from mjolnir.stopwatch import Stopwatch

T = TypeVar("T")
P = ParamSpec("P")

_log = Logger()

_FIRST_PAUSE_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 60


class InThread(Protocol):
    """Runs a blocking function off the reactor."""

    def __call__(
        self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> Deferred[T]: ...


class Signal:
    """Wakes whoever waits, in order, to look again. It carries no value, so nothing queues up."""

    def __init__(self) -> None:
        self._waiting: dict[Deferred[None], None] = {}

    def wait(self) -> Deferred[None]:
        waiter: Deferred[None] = Deferred(lambda cancelled: self._waiting.pop(cancelled))
        self._waiting[waiter] = None
        return waiter

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self.wait()

    def notify(self) -> None:
        # One waiter may cancel another, or notify again.
        for waiter in list(self._waiting):
            if waiter in self._waiting:
                del self._waiting[waiter]
                waiter.callback(None)


async def any_of(*signals: Signal) -> None:
    waits = [each.wait() for each in signals]
    try:
        await DeferredList(waits, fireOnOneCallback=True, fireOnOneErrback=True, consumeErrors=True)
    except FirstError as error:
        error.subFailure.raiseException()
    finally:
        for each in waits:
            each.cancel()


class Tasks:
    """Owns background work: logs what fails, and stops what is left."""

    def __init__(self) -> None:
        self._running: set[Deferred[None]] = set()
        self._stops = 0

    def start(self, name: str, work: Coroutine[Deferred[Any], Any, None]) -> Deferred[None]:
        """The result never fails. Cancel it to stop this task alone."""

        def ended(result: Failure | None) -> None:
            self._running.discard(task)
            if result is not None and not result.check(CancelledError):
                _log.failure("{name} failed", result, name=name)

        self._running.add(task := _Task())
        task.addBoth(ended)
        task.run(work)
        return task

    def start_loop(
        self, name: str, clock: IReactorTime, loop: Callable[[], Awaitable[None]]
    ) -> Deferred[None]:
        """As `start`, but after a failure the loop is run again, with a pause that grows."""
        return self.start(name, self._restarting(name, clock, loop))

    async def _restarting(
        self, name: str, clock: IReactorTime, loop: Callable[[], Awaitable[None]]
    ) -> None:
        pause, stops = _FIRST_PAUSE_SECONDS, self._stops
        while True:
            began = clock.seconds()
            try:
                return await loop()
            except Exception as error:
                # Endpoints report a cancellation as an error of their own.
                if isinstance(error, CancelledError) or self._stops != stops:
                    raise
                if clock.seconds() - began > _LONGEST_PAUSE_SECONDS:
                    pause = _FIRST_PAUSE_SECONDS
                _log.failure("{loop} failed, and restarts in {pause} s", loop=name, pause=pause)
            await deferLater(clock, pause)
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    async def stop(self) -> None:
        self._stops += 1
        tasks = list(self._running)
        for task in tasks:
            task.cancel()
        await uninterrupted(DeferredList(tasks))


class _Task(Deferred[None]):
    """Twisted drops a cancellation that reaches a coroutine while it is running.

    That happens when a task wakes the very caller of `cancel`. What it awaits next is then
    cancelled instead, or whoever waits for its end would wait for ever.
    """

    _cancels = 0
    _work: Deferred[None] | None = None

    def run(self, work: Coroutine[Deferred[Any], Any, None]) -> None:
        self._work = Deferred.fromCoroutine(self._hearing_cancels(work))
        self._work.chainDeferred(self)

    def cancel(self) -> None:
        self._cancels += 1
        if self._work is not None:
            self._work.cancel()

    def _hearing_cancels(
        self, work: Coroutine[Deferred[Any], Any, None]
    ) -> Generator[Deferred[Any], Any, None]:
        heard, resume = 0, partial(work.send, None)
        while True:
            try:
                awaited = resume()
            except StopIteration:
                return
            if heard != self._cancels:
                awaited.cancel()
            try:
                resume = partial(work.send, (yield awaited))
            except Exception as error:
                heard, resume = self._cancels, partial(work.throw, error)


def plainly_cancellable(work: Deferred[T]) -> Deferred[T]:
    """Endpoints and agents report a cancellation as an error of their own, as of an outage."""
    is_cancelled = False

    def cancel(_: Deferred[T]) -> None:
        nonlocal is_cancelled
        is_cancelled = True
        work.cancel()

    def ended(result: T | Failure) -> None:
        if not is_cancelled:
            outcome.callback(result)

    outcome: Deferred[T] = Deferred(cancel)
    work.addBoth(ended)
    return outcome


def uninterrupted(work: Deferred[T] | Coroutine[Deferred[Any], Any, T]) -> Deferred[T]:
    """Let the work finish even if its caller is cancelled. The caller hears of that afterwards."""
    shield: _PostponedCancellation[T] = _PostponedCancellation()
    running = work if isinstance(work, Deferred) else Deferred.fromCoroutine(work)
    running.addBoth(shield.finish)
    return shield


class _PostponedCancellation(Deferred[T]):
    _cancelled = False

    def cancel(self) -> None:
        if self.called:
            super().cancel()
        self._cancelled = True

    def finish(self, result: T | Failure) -> None:
        if self._cancelled:
            self.errback(CancelledError())
        else:
            self.callback(result)


def within(
    seconds: float,
    clock: IReactorTime,
    work: Coroutine[Deferred[Any], Any, T],
    *,
    counting_sleep: bool = False,
) -> Deferred[T]:
    """Cancel the work at a deadline, and fail with the built-in `TimeoutError`.

    The time for which the machine sleeps is added to the deadline, unless it is to count.
    """

    running, watch, is_late = Deferred.fromCoroutine(work), Stopwatch(clock), False
    timer: IDelayedCall

    def expire() -> None:
        nonlocal timer, is_late
        if not counting_sleep and watch.slept and (left := seconds - watch.elapsed) > 0:
            timer = clock.callLater(left, expire)
        else:
            is_late = True
            running.cancel()

    def ended(result: T | Failure) -> T | Failure:
        if timer.active():
            timer.cancel()
        if is_late and isinstance(result, Failure) and result.check(CancelledError):
            raise TimeoutError
        return result

    timer = clock.callLater(seconds, expire)
    return running.addBoth(ended)


def now_ms(clock: IReactorTime) -> int:
    return int(clock.seconds() * 1000)
