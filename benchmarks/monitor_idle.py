"""What an idle daemon uses while it watches 3,000 transcripts, of which 10 have a process."""

import os
import time
from contextlib import ExitStack

import psutil

from benchmarks.harness import Figure, megabytes
from benchmarks.idle import work_done
from mjolnir.monitor.adapters import ADAPTERS
from tests.support.daemon import wait_until
from tests.support.watching import ClaudeTranscript, answer, shown, stand_in

TRANSCRIPTS, PROJECTS, LIVE = 3000, 300, 10
IDLE_SECONDS = 30
QUIET_SECONDS = 0.05


def run(bench):
    daemon, an_hour_ago = bench.daemon, time.time() - 3600
    for number in range(TRANSCRIPTS):
        transcript = ClaudeTranscript(daemon.home, bench.project, folder=f"p{number % PROJECTS}")
        os.utime(transcript.prompt().reply().path, (an_hour_ago, an_hour_ago))
    answer(daemon, True, *(f"{each.name}/{each.read_permission}" for each in ADAPTERS.values()))
    with ExitStack() as agents:
        for _ in range(LIVE):
            agents.enter_context(stand_in("claude", bench.project, daemon.env))
            ClaudeTranscript(daemon.home, bench.project).prompt().reply()
        wait_until(lambda: sum("pid" in each for each in shown(daemon).values()) >= LIVE)
        process = psutil.Process(daemon.pid)
        wait_until(lambda: seconds_used(process, 5) <= QUIET_SECONDS, "the daemon to settle")
        used = seconds_used(process, IDLE_SECONDS)
        yield Figure("share of a core", 100 * used / IDLE_SECONDS, "%", at_most=0.5)
        yield Figure("resident", megabytes(process), "MB")
        yield Figure("open descriptors", process.num_fds(), "")


def seconds_used(process, seconds):
    before, _ = work_done([process])
    time.sleep(seconds)
    return work_done([process])[0] - before
