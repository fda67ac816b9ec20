"""Reading many transcripts whole. As a program, it is one core's share of a backfill."""

import gc
import json
import signal
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson

from mjolnir.model.spend import Posting
from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.adapters.base import TranscriptFile
from mjolnir.monitor.spending.responses import ResponseReader, source_of

# Each batch is one transaction, which other writes wait for.
_MOST_RESPONSES = 2000
_MOST_TRANSCRIPTS = 100

# An adapter's name, and one of its transcripts.
Job = tuple[str, TranscriptFile]


class SpendBatch(NamedTuple):
    postings: list[Posting]
    # The stamps of the transcripts that it completes.
    read: dict[str, str]
    problems: list[str]


def batches(jobs: Iterable[Job]) -> Iterator[SpendBatch]:
    """Blocks."""
    batch, responses = SpendBatch([], {}, []), 0
    for agent, transcript in jobs:
        response_reader, has_more = ResponseReader(ADAPTERS[agent].for_usage()), True
        name, stamp = source_of(transcript)
        while has_more:
            try:
                postings, has_more = response_reader.read(transcript)
            except Exception as error:
                batch.problems.append(f"{name}: {error!a}")
                break
            batch.postings.extend(postings)
            responses += sum(len(each) for _, each in postings)
            if not has_more:
                batch.read[name] = stamp
            if responses >= _MOST_RESPONSES or len(batch.read) >= _MOST_TRANSCRIPTS:
                yield batch
                batch, responses = SpendBatch([], {}, []), 0
    yield batch


def main() -> None:
    """Jobs arrive as one JSON array, and each batch leaves as a line."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.disable()  # Nothing here makes cycles, and it soon ends.
    jobs = [(agent, TranscriptFile(*fields)) for agent, fields in json.load(sys.stdin)]
    for batch in batches(jobs):
        sys.stdout.buffer.write(orjson.dumps(batch, default=tuple) + b"\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
