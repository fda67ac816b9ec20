"""A turn of many small chunks until it is stored, against the same turn over stdio."""

from functools import partial

from benchmarks.harness import interleaved, ratio

CHUNKS = 20_000
CHUNK_BYTES = 40
ROUNDS = 9


def run(bench):
    session = bench.session()
    client = bench.kept_alive(session)
    turns = (bench.stdio_agent().turn, client.prompt_with_wait, client.prompt_then_wait)
    prompts = [f"flood: {chunks} {CHUNK_BYTES}" for chunks in (CHUNKS, 10 * CHUNKS)]
    stdio, stored, in_two, long_stdio, long_stored, _ = interleaved(
        ROUNDS, *(partial(turn, prompt) for prompt in prompts for turn in turns)
    )
    assert stored_characters(session) == (ROUNDS + 1) * 22 * CHUNKS * CHUNK_BYTES
    yield ratio(prompts[0], stored, stdio, at_most=1.2)
    yield ratio("the same, in two requests", in_two, stdio, at_most=1.2)
    yield ratio(prompts[1], long_stored, long_stdio, at_most=1.2)
    # Linear is 10 and quadratic 100. The margin is for noise.
    yield ratio("ten times the size, against once", long_stored, stored, at_most=12)


def stored_characters(session):
    total = after = 0
    while items := session.get(f"/transcript?role=agent&after_seq={after}")["items"]:
        total += sum(len(item["text"]) for item in items)
        after = max(item["seq"] for item in items)
    return total
