"""Starting and listing with 10,000 sessions that have ended, against a daemon with 100."""

import time
from contextlib import closing
from functools import partial

from benchmarks.harness import interleaved, ratio
from mjolnir.model.session import Phase
from tests.support.daemon import Daemon
from tests.support.memory import Journal, Memory, result_of

SESSIONS = 10_000
ROUNDS = 5


def run(bench):
    few = bench.daemon
    few.stop()
    known = _fill(few.locations.database, 100)
    with closing(Daemon(few.root.with_name("full")).start()) as full:
        full.stop()
        last = _fill(full.locations.database, SESSIONS)
        rounds = [(_start(full, last), _start(few, known)) for _ in range(ROUNDS + 1)]
        yield ratio("ready", *zip(*rounds[1:], strict=True), at_most=1.5)
        for path in ("/sessions?limit=100", "/sessions"):
            lists = (partial(each.request, "GET", path) for each in (full.start(), few.start()))
            yield ratio(f"GET {path}", *interleaved(15, *lists), at_most=1.2)
            full.stop()
            few.stop()


def _start(daemon, session_id):
    """Until it has answered about its sessions, which it does only once they are loaded."""
    start = time.perf_counter()
    daemon.start()
    daemon.call("GET", f"/sessions/{session_id}")
    seconds = time.perf_counter() - start
    daemon.stop()
    return seconds


def _fill(database, count):
    memory = Memory(database)
    for number in range(count):
        session = memory.add_session(session_id=f"{number:032x}", phase=Phase.SUSPENDED)
        journal = Journal()
        turn = [*journal.begun("first"), journal.said("It is done."), journal.ended("first")]
        result_of(session.store(turn))
    memory.database.close()
    return session.id
