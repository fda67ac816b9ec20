"""The charts of unbroken work. A span is in the bucket where it ends, and lengths are seconds."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import quantiles

from mjolnir.ledger.history.overlap import Level, by_project, peaks
from mjolnir.ledger.history.query import ChartQuery
from mjolnir.ledger.history.timelines import Timeline
from mjolnir.protocol import Json
from mjolnir.store.ledger.activity import Stretch

SAMPLE_FLOOR = 20
PANEL_LIMIT = 5


def autonomy_chart(
    query: ChartQuery, timeline: Timeline, spans: Sequence[Stretch], ever: tuple[int, int]
) -> Json:
    earliest, recorded = ever
    subagents = sum(span.is_subagent for span in spans)
    rest = _durations if query.chart == "autonomy_duration" else _panels
    return {
        "window": timeline.name,
        "chart": query.chart,
        "start": timeline.start,
        "end": timeline.end,
        "bucket_seconds": timeline.bucket_seconds,
        "bucket_starts": timeline.bucket_starts,
        "earliest_span": earliest,
        "total_recorded": recorded,
        "kinds": {"top_level": len(spans) - subagents, "subagent": subagents, "unknown": 0},
        "measurement": {
            "running": sum(span.is_open for span in spans),
            "start_lower_bound": sum(span.start_is_lower_bound for span in spans),
        },
        # Every span was seen as it happened.
        "provenance": {
            "reconstructed": 0,
            "cost_derived": 0,
            "live_since": earliest,
            "boundaries": [],
        },
        **rest(timeline, spans),
    }


def _durations(timeline: Timeline, spans: Sequence[Stretch]) -> Json:
    ended = [span for span in spans if not span.is_open]
    return {
        "buckets": [
            {"ts": timeline.bucket_starts[bucket], **_spread(own), "thin": len(own) < SAMPLE_FLOOR}
            for bucket, own in sorted(_by_bucket(timeline, ended).items())
        ],
        "summary": _spread(ended),
        "sample_floor": SAMPLE_FLOOR,
    }


def _spread(spans: Sequence[Stretch]) -> Json:
    lengths = [_length(span) for span in spans] or [0]
    cuts = quantiles(lengths, n=20, method="inclusive") if len(lengths) > 1 else lengths * 19
    return {
        "p95": cuts[18],
        "p50": cuts[9],
        "p5": cuts[0],
        "min": min(lengths),
        "max": max(lengths),
        "count": len(spans),
    }


def _panels(timeline: Timeline, spans: Sequence[Stretch]) -> Json:
    panels = [_panel(timeline, project, own) for project, own in by_project(spans).items()]
    panels.sort(key=lambda panel: (-panel["total_seconds"], panel["project"]))
    summary: Json = {}
    for figure in ("longest", "peak"):
        best = max(panels, key=lambda panel: panel[figure], default={figure: 0, "project": ""})
        summary |= {figure: best[figure], f"{figure}_project": best["project"]}
    return {
        "panels": panels[:PANEL_LIMIT],
        "panel_limit": PANEL_LIMIT,
        "more_projects": len(panels[PANEL_LIMIT:]),
        "summary": {**summary, "runs": len(spans), "projects": len(panels)},
    }


def _panel(timeline: Timeline, project: str, spans: Sequence[Stretch]) -> Json:
    levels, ending = peaks(timeline, spans), _by_bucket(timeline, spans)
    longest = max(spans, key=_length)
    buckets = []
    for bucket in sorted(levels.keys() | ending.keys()):
        best = max(ending.get(bucket, ()), key=_length, default=None)
        buckets.append(
            {
                "ts": timeline.bucket_starts[bucket],
                "longest": _length(best) if best else 0,
                "running": bool(best and best.is_open),
                **_peak(levels.get(bucket, Level())),
            }
        )
    return {
        "project": project,
        "longest": _length(longest),
        "longest_running": bool(longest.is_open),
        "total_seconds": sum(map(_length, spans)),
        "runs": len(spans),
        **_peak(max(levels.values(), default=Level())),
        "buckets": buckets,
    }


def _peak(level: Level) -> Json:
    """`peak_split` says that the kind of every session at the peak is known."""
    return {
        "peak": level.sessions,
        "peak_top": level.top_level,
        "peak_sub": level.sessions - level.top_level,
        "peak_split": level.sessions > 0,
    }


def _by_bucket(timeline: Timeline, spans: Sequence[Stretch]) -> dict[int, list[Stretch]]:
    grouped = defaultdict(list)
    for span in spans:
        grouped[timeline.bucket_of(span.end)].append(span)
    return grouped


def _length(span: Stretch) -> float:
    return span.end - span.start
