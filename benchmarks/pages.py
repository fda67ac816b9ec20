"""A page of a session with 100,000 items, against the same page of one with 1,000."""

from contextlib import closing
from functools import partial

from benchmarks.harness import interleaved, ratio
from mjolnir.model.session import Phase
from tests.support.daemon import PREFIX
from tests.support.http_client import exchange
from tests.support.memory import Journal, Memory, result_of

ROUNDS = 60
ITEMS_PER_TURN = 4
TURNS_PER_BATCH = 250
USAGE = {"scope": "turn", "total_tokens": 120, "input_tokens": 100, "output_tokens": 20}


def run(bench):
    daemon = bench.daemon
    daemon.stop()
    memory = Memory(daemon.locations.database)
    large, small = (fill(memory, *each) for each in (("a" * 32, 100_000), ("b" * 32, 1_000)))
    memory.database.close()
    daemon.start()

    with closing(daemon.connect(local=True)) as connection:

        def read(session, query, key, count):
            # Far enough from the end that every page is full.
            path = query.format(late=session.cursor - 1600, middle=session.cursor // 2 + 1)
            page = exchange(connection, "GET", f"{PREFIX}/sessions/{session.id}/{path}").json
            assert len(page[key]) >= count, path

        for label, *page in (
            ("transcript, first page", "transcript", "items", 200),
            ("transcript, late page", "transcript?after_seq={late}", "items", 200),
            ("transcript, a role with no items", "transcript?role=plan", "items", 0),
            ("transcript, finished only", "transcript?finished_only=true", "items", 200),
            ("history, newest page", "history", "items", 128),
            ("history, middle page", "history?before_position={middle}&before_id=a", "items", 128),
            ("usage, late page", "usage?after_seq={late}", "turns", 200),
        ):
            reads = (partial(read, session, *page) for session in (large, small))
            yield ratio(label, *interleaved(ROUNDS, *reads), at_most=1.5)


def fill(memory, session_id, items):
    """A suspended session, stored by the daemon's own projection."""
    session, journal = memory.add_session(session_id=session_id, phase=Phase.SUSPENDED), Journal()
    for first in range(0, items // ITEMS_PER_TURN, TURNS_PER_BATCH):
        names = (f"turn-{first + number}" for number in range(TURNS_PER_BATCH))
        result_of(session.store([record for name in names for record in turn(journal, name)]))
    return session


def turn(journal, name):
    return [
        *journal.begun(name),
        journal.said("Let me look. " * 10, role="thought"),
        journal.tool(name, title="Read a file", status="completed"),
        journal.said("It is done. " * 20),
        journal.said("Anything else?"),
        journal.ended(name, usage=USAGE),
    ]
