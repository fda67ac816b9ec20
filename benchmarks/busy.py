"""A daemon with 200 live sessions, of which 20 stream, against the same daemon idle."""

import statistics
import time
from contextlib import closing

import psutil

from benchmarks.harness import Figure, megabytes
from tests.support.daemon import PREFIX
from tests.support.http_client import exchange

SESSIONS = 200
STREAMING = 20
# Fifty chunks a second, which is a fast model.
STREAM = "count: 100000 20"
REQUESTS = 2000
PAUSE_SECONDS = 0.005


def run(bench):
    sessions = [bench.session() for _ in range(SESSIONS)]
    with closing(bench.daemon.connect(local=True)) as connection:
        path = f"{PREFIX}/sessions/{sessions[-1].id}"
        idle = statistics.median(_seconds(connection, path))
        for session in sessions[:STREAMING]:
            session.prompt(STREAM)
            session.until_said("1 ")
        busy = _seconds(connection, path)
    assert not any(session.get()["is_idle"] for session in sessions[:STREAMING])

    yield Figure("daemon, resident", megabytes(psutil.Process(bench.daemon.pid)), "MB", 150)
    for label, seconds, goal in (
        ("median", statistics.median(busy), None),
        ("p99", statistics.quantiles(busy, n=100)[-1], 5),
    ):
        detail = f"{seconds * 1000:.2f} ms / {idle * 1000:.2f} ms"
        yield Figure(f"an unrelated request, {label}", seconds / idle, "x", goal, detail)


def _seconds(connection, path):
    samples = []
    for _ in range(REQUESTS):
        time.sleep(PAUSE_SECONDS)
        start = time.perf_counter()
        assert exchange(connection, "GET", path).status == 200
        samples.append(time.perf_counter() - start)
    return samples
