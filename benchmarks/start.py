"""A daemon's start with 10,000 stored sessions, against one with none."""

import time
from contextlib import closing

from benchmarks.harness import ratio
from mjolnir.model.session import Phase
from tests.support.daemon import Daemon
from tests.support.memory import Journal, Memory, result_of

SESSIONS = 10_000
ROUNDS = 9


def run(bench):
    empty = bench.daemon
    empty.stop()
    with closing(Daemon(empty.root.with_name("full")).start()) as full:
        full.stop()
        last = _fill(full.locations.database)
        rounds = [(_start(full, last), _start(empty)) for _ in range(ROUNDS + 1)]
    yield ratio("ready", *zip(*rounds[1:], strict=True), at_most=1.5)


def _start(daemon, session_id=None):
    """Until it has answered about its sessions, which it does only once they are loaded."""
    start = time.perf_counter()
    daemon.start()
    daemon.call("GET", f"/sessions/{session_id}" if session_id else "/sessions")
    seconds = time.perf_counter() - start
    daemon.stop()
    return seconds


def _fill(database):
    memory = Memory(database)
    for number in range(SESSIONS):
        session = memory.add_session(session_id=f"{number:032x}", phase=Phase.SUSPENDED)
        journal = Journal()
        turn = [*journal.begun("first"), journal.said("It is done."), journal.ended("first")]
        result_of(session.store(turn))
    memory.database.close()
    return session.id
