"""The dashboard with 200 sessions, a 10,000-item transcript and a flood, against without."""

import asyncio
import statistics
import time

from textual.events import Key

from benchmarks.harness import Figure, interleaved, ratio, scratch_bench
from benchmarks.workloads import FLOOD, ITEMS, LAST_WORDS, SESSIONS, conversation, crowd
from tests.support.dashboard import dashboard

ROUNDS = 7
KEYS = 60


def run(bench):
    with scratch_bench() as crowded:
        crowd(crowded)
        seconds = interleaved(ROUNDS, opening(crowded.daemon), opening(bench.daemon))
    yield ratio(f"opening with {SESSIONS} sessions", *seconds, at_most=2)

    short, long = conversation(bench), conversation(bench, ITEMS)
    seconds = interleaved(ROUNDS, opening(bench.daemon, long), opening(bench.daemon, short))
    yield ratio(f"opening {ITEMS:,} items", *seconds, at_most=2)

    flooded, quiet = asyncio.run(typing(short))
    yield ratio("a key during a flood", flooded, quiet)
    slow = statistics.quantiles(flooded, n=20)[-1]
    yield Figure("the same, 95th percentile", slow * 1000, "ms", at_most=100)


def opening(daemon, session=None):
    """From making the app to its first whole picture, and quitting. Imports are left out."""

    async def open_it():
        async with dashboard(daemon) as seat:
            if session is not None:
                seat.home.reveal(session.id)
                await seat.sees(f"say: {LAST_WORDS}", "✓ ")
            await drawn(seat)

    return lambda: asyncio.run(open_it())


async def typing(session):
    async with dashboard(session.daemon) as seat:
        await seat.open(session.id)
        quiet = [await keystroke(seat) for _ in range(KEYS)]
        session.prompt(FLOOD)
        await seat.sees("ctrl+c interrupts")
        flooded = [await keystroke(seat) for _ in range(KEYS)]
        assert session.get()["chat_phase"] == "running", "the flood ended too soon"
        return flooded, quiet


async def keystroke(seat):
    await asyncio.sleep(0.02)
    composer = seat.home.area.active.composer
    before, start = composer.text, time.perf_counter()
    seat.app.post_message(Key("a", "a"))
    while composer.text == before:
        await asyncio.sleep(0.001)
    await drawn(seat)
    return time.perf_counter() - start


async def drawn(seat):
    done = asyncio.Event()
    seat.home.call_after_refresh(done.set)
    await done.wait()
