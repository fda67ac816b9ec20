"""Measuring this process. Nothing here costs anything until it is asked for."""

import gc
import signal
import sys
import threading
import time
import tracemalloc
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import repeat
from traceback import walk_stack
from types import FrameType
from typing import NamedTuple

from mjolnir.diagnostics.pprof import PprofProfile, Stack, StackFrame
from mjolnir.system.platform import IS_LINUX

_INTERVAL_SECONDS = 0.01
_ALLOCATION_DEPTH = 16
_WAITING = ("Condition.wait", "EPollReactor.doPoll", "PollReactor.doPoll")
_UNSAMPLED = (StackFrame("(after the last sample)"),)
_IN_USE = (("inuse_objects", "count"), ("inuse_space", "bytes"))


class Sample(NamedTuple):
    thread: str
    at: float
    nanoseconds: int
    stack: Stack


@contextmanager
def sampling() -> Iterator[list[Sample]]:
    """Each thread's stack, with the CPU time that it has used since the sample before.

    It must run in the main thread. A signal takes the samples, since a sampling thread would get
    the interpreter only when the others had stopped to wait.
    """
    samples: list[Sample] = []
    stacks: dict[Stack, Stack] = {}
    used = _cpu_times()

    def sample(signum: int, interrupted: FrameType | None) -> None:
        frames = {**sys._current_frames(), threading.get_ident(): interrupted}
        for thread, total in _cpu_times().items():
            spent, frame = total - used.get(thread, 0), frames.get(thread.ident or 0)
            # What a waiting thread has used was not spent there, so it goes to its next sample.
            if spent > 0 and frame and frame.f_code.co_qualname not in _WAITING:
                stack = _stack(frame)
                stack, used[thread] = stacks.setdefault(stack, stack), total
                samples.append(Sample(thread.name, time.time(), spent, stack))

    signal.signal(signal.SIGPROF, sample)
    signal.siginterrupt(signal.SIGPROF, False)
    signal.setitimer(signal.ITIMER_PROF, _INTERVAL_SECONDS, _INTERVAL_SECONDS)
    try:
        yield samples
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        # By default a late signal would end the process, and children would inherit SIG_IGN.
        signal.signal(signal.SIGPROF, lambda signum, frame: None)
    for thread, total in _cpu_times().items():
        if (spent := total - used.get(thread, 0)) > 0:
            samples.append(Sample(thread.name, time.time(), spent, _UNSAMPLED))


def cpu_profile(samples: Sequence[Sample], seconds: float) -> PprofProfile:
    totals: dict[Stack, list[int]] = {}
    for each in samples:
        total = totals.setdefault(each.stack, [0, 0])
        total[0] += 1
        total[1] += each.nanoseconds
    return PprofProfile((("samples", "count"), ("cpu", "nanoseconds")), totals, seconds)


def timeline(samples: Sequence[Sample]) -> dict[str, object]:
    """In the Trace Event format."""
    threads = {name: n for n, name in enumerate(dict.fromkeys(each.thread for each in samples), 1)}
    names = [
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": number, "args": {"name": name}}
        for name, number in threads.items()
    ]
    slices = [
        {
            "ph": "X",
            "name": each.stack[0].function,
            "pid": 1,
            "tid": threads[each.thread],
            "ts": each.at * 1e6 - each.nanoseconds / 1000,
            "dur": each.nanoseconds / 1000,
            "args": {"stack": [frame.function for frame in each.stack]},
        }
        for each in samples
    ]
    return {"traceEvents": [*names, *slices]}


def thread_profile() -> PprofProfile:
    stacks = Counter(map(_stack, sys._current_frames().values()))
    return PprofProfile(
        (("threads", "count"),), {stack: [count] for stack, count in stacks.items()}
    )


def heap_profile() -> PprofProfile:
    """The objects that the collector tracks, by type: not strings, bytes or numbers."""
    # Counted in C, so that the list is gone before another thread goes on building a tuple in it.
    objects = gc.get_objects()
    census = Counter(zip(map(type, objects), map(sys.getsizeof, objects, repeat(0)), strict=True))
    del objects
    totals: dict[Stack, list[int]] = {}
    for (kind, size), count in census.items():
        total = totals.setdefault((StackFrame(f"{kind.__module__}.{kind.__qualname__}"),), [0, 0])
        total[0] += count
        total[1] += count * size
    return PprofProfile(_IN_USE, totals)


@contextmanager
def tracing_allocations() -> Iterator[None]:
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start(_ALLOCATION_DEPTH)
    try:
        yield
    finally:
        if not was_tracing:
            tracemalloc.stop()


def allocation_profile(seconds: float) -> PprofProfile:
    """What was allocated while tracing, and is still held."""
    samples = {
        tuple(
            StackFrame(f"{at.filename.rpartition('/')[2]}:{at.lineno}", at.filename, at.lineno)
            for at in reversed(each.traceback)
        ): [each.count, each.size]
        for each in tracemalloc.take_snapshot().statistics("traceback")
    }
    return PprofProfile(_IN_USE, samples, seconds)


def _stack(innermost: FrameType) -> Stack:
    return tuple(
        StackFrame(
            f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}",
            frame.f_code.co_filename,
            line or 0,
        )
        for frame, line in walk_stack(innermost)
    )


def _cpu_times() -> dict[threading.Thread, int]:
    times = {threading.current_thread(): time.thread_time_ns()}
    if IS_LINUX:
        for thread in threading.enumerate():
            # The kernel's id for a thread's clock. pthread_getcpuclockid may crash if it has ended.
            with suppress(OSError):
                if thread.native_id:
                    times[thread] = time.clock_gettime_ns(~thread.native_id << 3 | 6)
    return times
