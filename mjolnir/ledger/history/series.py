"""The charts of spend over time: cost, tokens, co2, models and providers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import linear_regression

from mjolnir.ledger.history.query import TOKEN_TYPES, ChartQuery
from mjolnir.ledger.history.timelines import Timeline
from mjolnir.ledger.rates import grams_per_token
from mjolnir.model.spend import DOLLAR, Axis, Cell, Sums
from mjolnir.protocol import Json

TOP_CONTRIBUTORS = 5
_LONGEST_HORIZON = 60
_NANOGRAMS = 10**9
_UNITS = {"tokens": 1, "co2": _NANOGRAMS}


def axes_of(query: ChartQuery) -> tuple[Axis, ...]:
    """The labels that `spend_chart` needs on its cells."""
    grouped = () if query.axis == "token_type" else (query.axis,)
    return (*grouped, "model") if query.chart == "co2" else grouped


def spend_chart(query: ChartQuery, timeline: Timeline, cells: Sequence[Cell]) -> Json:
    """Amounts stay integers until they are shown."""
    points: dict[tuple[int, str], int] = defaultdict(int)
    by_label: dict[str, int] = defaultdict(int)
    by_bucket = [0] * len(timeline.bucket_starts)
    for bucket, label, amount in _amounts(query, cells):
        if amount:
            points[bucket, label] += amount
            by_label[label] += amount
            by_bucket[bucket] += amount
    unit = _UNITS.get(query.chart, DOLLAR)
    chart = series_chart(query, timeline, points, by_label, sum(by_bucket), unit)
    whole = Sums.of(cell.sums for cell in cells)
    if query.chart == "tokens":
        kinds = query.token_types
        given, output, *cache = (n if kind in kinds else 0 for kind, n in enumerate(whole.counts))
        chart["token_split"] = {"input": given, "output": output, "cache": sum(cache)}
    elif query.chart != "co2":
        chart["unpriced_tokens"] = whole.unpriced_tokens
        if points:
            chart["forecast"] = _forecast(timeline, by_bucket)
    return chart


def series_chart(
    query: ChartQuery,
    timeline: Timeline,
    points: Mapping[tuple[int, str], int],
    by_label: Mapping[str, int],
    total: int,
    unit: int = 1,
) -> Json:
    def shown(amount: int) -> float:
        return amount if unit == 1 else amount / unit

    ranked = sorted(by_label.items(), key=lambda each: (-each[1], each[0]))
    return {
        **frame(query, timeline),
        "total": shown(total),
        "series": [
            {"ts": timeline.bucket_starts[bucket], "project": label, "value": shown(amount)}
            for (bucket, label), amount in sorted(points.items())
        ],
        "top_contributors": [
            {"label": label, "value": shown(amount)} for label, amount in ranked[:TOP_CONTRIBUTORS]
        ],
    }


def frame(query: ChartQuery, timeline: Timeline) -> Json:
    return {
        "range": timeline.name,
        "chart": query.chart,
        "group": query.axis,
        "start": timeline.start,
        "end": timeline.end,
        "bucket_seconds": timeline.bucket_seconds,
        "bucket_starts": timeline.bucket_starts,
        **({"scope": query.scope} if query.scope else {}),
    }


def _amounts(query: ChartQuery, cells: Sequence[Cell]) -> Iterator[tuple[int, str, int]]:
    kinds, is_by_kind = query.token_types, query.axis == "token_type"
    for bucket, labels, sums in cells:
        amounts = sums.counts if query.chart in _UNITS else sums.costs
        if is_by_kind:
            yield from ((bucket, TOKEN_TYPES[kind], amounts[kind]) for kind in kinds)
        else:
            each = round(grams_per_token(labels[-1]) * _NANOGRAMS) if query.chart == "co2" else 1
            yield bucket, labels[0], each * sum([amounts[kind] for kind in kinds])


def _forecast(timeline: Timeline, costs: Sequence[int]) -> Json:
    """The least-squares line through the buckets, carried on. It stops at zero."""
    number = len(costs)
    horizon = min(max(number // 5, 1), _LONGEST_HORIZON)
    slope, intercept = linear_regression(range(number), costs) if number > 1 else (0, costs[0])
    ahead = [max(round(intercept + slope * (number + step)), 0) for step in range(horizon)]
    return {
        "projected": (sum(costs) + sum(ahead)) / DOLLAR,
        "basis": "linear",
        "horizon_buckets": horizon,
        "series": [
            {"ts": start, "value": cost / DOLLAR}
            for cost, start in zip(ahead, timeline.following(), strict=False)
        ],
    }
