"""A short turn over a kept-alive HTTP connection, against the same turn over stdio."""

from functools import partial

from benchmarks.harness import interleaved, ratio

PROMPT = "say: hello"
ROUNDS = 300


def run(bench):
    # An agent each: it saves its conversation after every turn, which grows slowly dearer.
    private = bench.kept_alive(bench.session()).prompt_with_wait
    two, one = (bench.kept_alive(bench.session_with_shared_home()) for _ in range(2))
    turns = (bench.stdio_agent().turn, two.prompt_then_wait, one.prompt_with_wait, private)
    actions = (partial(turn, PROMPT) for turn in turns)
    stdio, two_requests, one_request, recorded = interleaved(ROUNDS, *actions)
    yield ratio("prompt, then wait", two_requests, stdio, at_most=10)
    yield ratio("prompt with wait, in one request", one_request, stdio, at_most=10)
    yield ratio("the same, with a private home", recorded, stdio, at_most=10)
