"""The charts of what sessions were doing: agents and state."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from mjolnir.ledger.history.overlap import Level, buckets_of, by_project, peaks
from mjolnir.ledger.history.query import ChartQuery
from mjolnir.ledger.history.series import frame, series_chart
from mjolnir.ledger.history.timelines import Timeline
from mjolnir.protocol import Json
from mjolnir.store.ledger.activity import Stretch

STATES = ("working", "waiting", "ready", "error")
_ACTIVE = ("working", "waiting")


def agents_chart(query: ChartQuery, timeline: Timeline, stretches: Sequence[Stretch]) -> Json:
    """Each value is a peak, and so is the total: peaks at different moments do not add up."""
    active = [each for each in stretches if each.state in _ACTIVE]
    points: dict[tuple[int, str], int] = {}
    highest = {}
    for project, own in by_project(active).items():
        if levels := peaks(timeline, own):
            points |= {(bucket, project): level.sessions for bucket, level in levels.items()}
            highest[project] = max(levels.values()).sessions
    concurrency = _concurrency(timeline, active)
    chart = series_chart(query, timeline, points, highest, concurrency["peak"])
    return {**chart, "concurrency": concurrency}


def state_chart(query: ChartQuery, timeline: Timeline, stretches: Sequence[Stretch]) -> Json:
    """A cell counts the sessions that were in that state during that bucket."""
    present = {
        (each.state, each.project, bucket, each.session)
        for each in stretches
        for bucket in buckets_of(timeline, each.start, each.end)
    }
    counts = Counter(cell[:3] for cell in present)
    busy: dict[str, float] = defaultdict(float)
    for each in stretches:
        busy[each.project] += _seconds(timeline, each) * (each.state in _ACTIVE)
    projects = sorted({cell[1] for cell in counts}, key=lambda name: (-busy[name], name))
    buckets = range(len(timeline.bucket_starts))
    return {
        **frame(query, timeline),
        "granularity": timeline.name,
        "projects": projects,
        "by_state": {
            state: {name: [counts[state, name, bucket] for bucket in buckets] for name in projects}
            for state in STATES
        },
        "concurrency": _concurrency(timeline, [e for e in stretches if e.state in _ACTIVE]),
    }


def _concurrency(timeline: Timeline, active: Sequence[Stretch]) -> Json:
    seconds = sum(_seconds(timeline, each) for each in active)
    return {
        "peak": max(peaks(timeline, active).values(), default=Level()).sessions,
        "average": seconds / (timeline.end - timeline.start),
        "current": sum(
            each.start < timeline.end and (each.is_open or each.end >= timeline.end)
            for each in active
        ),
    }


def _seconds(timeline: Timeline, stretch: Stretch) -> float:
    return max(min(stretch.end, timeline.end) - max(stretch.start, timeline.start), 0)
