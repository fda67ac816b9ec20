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
from mjolnir.monitor.adapters.base import Transcript
from mjolnir.monitor.spending.tally import Tally, source_of

# Each parcel is one transaction, which other writes wait for.
_MOST_RESPONSES = 2000
_MOST_TRANSCRIPTS = 100

# An adapter's name, and one of its transcripts.
Job = tuple[str, Transcript]


class Parcel(NamedTuple):
    postings: list[Posting]
    # The stamps of the transcripts that it completes.
    read: dict[str, str]
    problems: list[str]


def parcels(jobs: Iterable[Job]) -> Iterator[Parcel]:
    """Blocks."""
    parcel, responses = Parcel([], {}, []), 0
    for agent, transcript in jobs:
        tally, has_more = Tally(ADAPTERS[agent].for_usage()), True
        name, stamp = source_of(transcript)
        while has_more:
            try:
                postings, has_more = tally.read(transcript)
            except Exception as error:
                parcel.problems.append(f"{name}: {error!a}")
                break
            parcel.postings.extend(postings)
            responses += sum(len(each) for _, each in postings)
            if not has_more:
                parcel.read[name] = stamp
            if responses >= _MOST_RESPONSES or len(parcel.read) >= _MOST_TRANSCRIPTS:
                yield parcel
                parcel, responses = Parcel([], {}, []), 0
    yield parcel


def main() -> None:
    """Jobs arrive as one JSON array, and each parcel leaves as a line."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.freeze()
    jobs = [(agent, Transcript(*fields)) for agent, fields in json.load(sys.stdin)]
    for parcel in parcels(jobs):
        sys.stdout.buffer.write(orjson.dumps(parcel, default=tuple) + b"\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
