"""From a line appended to a transcript to a WebSocket client, against an empty HTTP request."""

import statistics
import time
from contextlib import closing

from benchmarks.harness import ratio
from tests.support.http_client import exchange, tcp_connection
from tests.support.watching import ClaudeTranscript, answer, says, stream

ROUNDS = 100
PAUSE_SECONDS = 0.25


def run(bench):
    daemon = bench.daemon
    answer(daemon, True, "claude-code/transcripts")
    transcript = ClaudeTranscript(daemon.home, bench.project)
    with stream(daemon) as client, closing(tcp_connection(daemon.monitor_url)) as connection:

        def append(line, state):
            start = time.perf_counter()
            transcript.append(line)
            client.until(says(transcript.id, state))
            return time.perf_counter() - start

        def request():
            start = time.perf_counter()
            exchange(connection, "GET", "/api/v1/version")
            return time.perf_counter() - start

        def a_round():
            time.sleep(PAUSE_SECONDS)
            first = append(transcript.prompt_line(), "working")
            second = append(transcript.reply_line(tool="AskUserQuestion"), "waiting")
            last = append(transcript.prompt_line() + transcript.reply_line(), "ready")
            time.sleep(PAUSE_SECONDS)
            return statistics.median(request() for _ in range(9)), first, second, last

        a_round()
        empty, first, second, last = zip(*(a_round() for _ in range(ROUNDS)), strict=True)
    yield ratio("an append after a pause", first, empty, at_most=20)
    yield ratio("a second append at once", second, empty, at_most=20)
    yield ratio("one that ends the turn, in a repository", last, empty, at_most=20)
    yield ratio("the second, against the first", second, first, at_most=1.25)
