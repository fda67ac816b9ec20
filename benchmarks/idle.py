"""The memory and work of a daemon and its workers, with 50 sessions that have each had a turn."""

import time

import psutil

from benchmarks.harness import Figure, megabytes
from tests.support.sessions import WAIT

SESSIONS = 50
# The reactor still wakes once for a timeout that was cancelled, such as that of each wait.
SETTLING_SECONDS = WAIT["timeout_secs"] + 5
IDLE_SECONDS = 30


def run(bench):
    sessions = [bench.session() for _ in range(SESSIONS)]
    workers = [session.worker for session in sessions]
    daemon = psutil.Process(bench.daemon.pid)
    time.sleep(SETTLING_SECONDS)

    groups = {"daemon": [daemon], "all workers": workers}
    before = {name: work_done(group) for name, group in groups.items()}
    time.sleep(IDLE_SECONDS)
    after = {name: work_done(group) for name, group in groups.items()}

    yield Figure("daemon, resident", megabytes(daemon), "MB", at_most=150)
    yield Figure("largest worker, resident", max(map(megabytes, workers)), "MB", at_most=25)
    for name in groups:
        cpu, wakeups = (end - start for start, end in zip(before[name], after[name], strict=True))
        yield Figure(f"{name}, CPU in {IDLE_SECONDS} s", cpu * 1000, "ms", at_most=0)
        yield Figure(f"{name}, wake-ups in {IDLE_SECONDS} s", wakeups, "", at_most=0)

    sessions[0].answer("flood: 200000 40")
    yield Figure("a worker after an 8 MB answer", megabytes(workers[0]), "MB", at_most=25)


def work_done(processes):
    """CPU seconds, and how often any thread has gone back to sleep."""
    cpu = sum(sum(process.cpu_times()[:2]) for process in processes)
    # Linux counts switches by thread, and serves a thread's counts under its id.
    threads = [psutil.Process(each.id) for p in processes for each in p.threads()]
    return cpu, sum(thread.num_ctx_switches().voluntary for thread in threads)
