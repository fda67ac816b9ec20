"""The dashboard with 200 sessions, a 10,000-item transcript and a flood, against without."""

import asyncio
import json
import statistics
import time

from textual.events import Key

from benchmarks.harness import Figure, interleaved, ratio, scratch_bench
from tests.support import spending
from tests.support.daemon import wait_until
from tests.support.dashboard import dashboard
from tests.support.watching import ClaudeTranscript

SESSIONS = 200
ITEMS = 10_000
CALLS_PER_TURN = 2_000
ROUNDS = 7
KEYS = 60


def run(bench):
    short, long = bench.session(), bench.session()
    short.turn("say: the end")
    for _ in range(ITEMS // CALLS_PER_TURN):
        long.turn(f"updates: {json.dumps(list(map(tool_call, range(CALLS_PER_TURN))))}")
    long.turn("say: the end")
    seconds = interleaved(ROUNDS, opening(bench.daemon, long), opening(bench.daemon, short))
    yield ratio(f"opening {ITEMS:,} items", *seconds, at_most=2)

    with scratch_bench() as crowded, scratch_bench() as empty:
        crowd(crowded)
        seconds = interleaved(ROUNDS, opening(crowded.daemon), opening(empty.daemon))
        yield ratio(f"opening with {SESSIONS} sessions", *seconds, at_most=2)

    flooded, quiet = asyncio.run(typing(short))
    yield ratio("a key during a flood", flooded, quiet)
    yield Figure("the same, 95th percentile", statistics.quantiles(flooded, n=20)[-1] * 1e3, "ms")


def tool_call(number):
    fields = {"toolCallId": str(number), "title": f"pytest -k case_{number}", "status": "completed"}
    return {"sessionUpdate": "tool_call", "rawOutput": "1 passed in 0.1s", **fields}


def crowd(bench):
    """Watched ones, which cost no process each. The list draws both kinds alike."""
    spending.consent(bench.daemon, permission="transcripts")
    for number in range(SESSIONS):
        ClaudeTranscript(bench.daemon.home, bench.project).prompt(f"Task {number}").reply("Done.")
    wait_until(lambda: len(bench.daemon.call("GET", "/fleet")["sessions"]) == SESSIONS)


def opening(daemon, session=None):
    """From making the app to its first whole picture, and quitting. Imports are left out."""

    async def open_it():
        async with dashboard(daemon) as seat:
            if session is not None:
                seat.home.reveal(session.id)
                await seat.sees("say: the end", "✓ Ready")
            await drawn(seat)

    return lambda: asyncio.run(open_it())


async def typing(session):
    async with dashboard(session.daemon) as seat:
        await seat.open(session.id)
        quiet = [await keystroke(seat) for _ in range(KEYS)]
        session.prompt("flood: 1000000 200")
        await seat.sees("ctrl+c interrupts")
        flooded = [await keystroke(seat) for _ in range(KEYS)]
        assert session.get()["chat_phase"] == "running", "the flood ended too soon"
        return flooded, quiet


async def keystroke(seat):
    await asyncio.sleep(0.02)
    composer = seat.home.stage.active.composer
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
