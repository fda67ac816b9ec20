"""How many sessions were at work at once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from mjolnir.ledger.history.timelines import Timeline
from mjolnir.store.ledger.activity import Stretch


class Level(NamedTuple):
    sessions: int = 0
    top_level: int = 0


def by_project(stretches: Iterable[Stretch]) -> dict[str, list[Stretch]]:
    grouped = defaultdict(list)
    for stretch in stretches:
        grouped[stretch.project].append(stretch)
    return grouped


def buckets_of(timeline: Timeline, start: float, end: float) -> range:
    """Those that this time overlaps. A moment is in one."""
    if start >= timeline.end or (end <= timeline.start and start < timeline.start):
        return range(0)
    first = max(timeline.bucket_of(start), 0)
    last = timeline.bucket_of(end)
    return range(first, max(last - (timeline.bucket_starts[last] == end), first) + 1)


def peaks(timeline: Timeline, stretches: Sequence[Stretch]) -> dict[int, Level]:
    """The highest level in each bucket that has any."""
    highest: dict[int, Level] = {}
    for start, end, level in _levels(stretches):
        for bucket in buckets_of(timeline, start, end):
            highest[bucket] = max(highest.get(bucket, level), level)
    return highest


def _levels(stretches: Sequence[Stretch]) -> Iterator[tuple[float, float, Level]]:
    everyone: Counter[float] = Counter()
    top_level: Counter[float] = Counter()
    for stretch in stretches:
        # One that began and ended on one tick of the clock still happened.
        end = max(stretch.end, stretch.start + 0.001)
        for at, step in ((stretch.start, 1), (end, -1)):
            everyone[at] += step
            top_level[at] += step * (not stretch.is_subagent)
    level = Level()
    for start, end in pairwise(sorted(everyone)):
        level = Level(level.sessions + everyone[start], level.top_level + top_level[start])
        if level.sessions:
            yield start, end, level
