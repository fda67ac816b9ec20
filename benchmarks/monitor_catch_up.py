"""Reading a 500 MB transcript, against parsing its JSON, and what the daemon does meanwhile."""

import json
import statistics
import time
from contextlib import closing

import psutil

from benchmarks.harness import Figure, megabytes
from tests.support.http_client import exchange, tcp_connection
from tests.support.watching import ClaudeTranscript, answer, shown, until_shown

MEGABYTES = 500
REPLY = "The build passes now, and the change is small. " * 80
PAUSE_SECONDS = 0.05


def run(bench):
    daemon, process = bench.daemon, psutil.Process(bench.daemon.pid)
    answer(daemon, True, "claude-code/transcripts")
    until_shown(daemon, ClaudeTranscript(daemon.home, bench.project).prompt().reply().id)
    large, draft, turns = ClaudeTranscript(daemon.home, bench.project), daemon.root / "draft", 0
    with draft.open("w") as file:
        while file.tell() < MEGABYTES * 1e6:
            file.write(large.prompt_line(REPLY) + large.reply_line(REPLY))
            turns += 1

    start = time.perf_counter()
    with draft.open("rb") as file:
        for line in file:
            json.loads(line)
    parsing = time.perf_counter() - start

    before, sizes, waits, start = megabytes(process), [], [], time.perf_counter()
    draft.touch()
    draft.rename(large.path)
    with closing(tcp_connection(daemon.monitor_url)) as connection:
        while True:
            asked = time.perf_counter()
            body = exchange(connection, "GET", "/api/v1/sessions").body
            waits.append(time.perf_counter() - asked)
            sizes.append(megabytes(process))
            if large.id.encode() in body:
                break
            time.sleep(PAUSE_SECONDS)
    seconds = time.perf_counter() - start
    assert shown(daemon)[large.id]["metrics"]["cum_output_tokens"] == 20 * turns

    yield Figure("read", MEGABYTES / seconds, "MB/s", detail=f"{seconds:.1f} s")
    yield Figure("against parsing the JSON", seconds / parsing, "x", 4, f"{parsing:.1f} s")
    yield Figure("growth in memory", max(sizes) - before, "MB", at_most=25)
    yield Figure("a request meanwhile, median", statistics.median(waits) * 1000, "ms")
    yield Figure("a request meanwhile, slowest", max(waits) * 1000, "ms", at_most=500)
