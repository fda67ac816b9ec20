import random
from datetime import date, datetime
from itertools import pairwise, product
from zoneinfo import ZoneInfo

import pytest
from attrs import fields_dict

from mjolnir.cli.commands.cost import as_comma_separated
from mjolnir.ledger.history import timelines
from mjolnir.shapes.spending import CostRow
from mjolnir.zones import local_zone_name, zone_named
from tests.support.shapes import shaped
from tests.support.spending import COST, MODEL

HOUR, DAY = 3600, 86400
NOW = 1775044800 + 4321  # 1 April 2026, three days after Europe's clocks went forward.
RATES = {MODEL: (3000, 15_000, 300, 3750), "gpt-5": (1250, 10_000, 125, 1250), "mine": (0,) * 4}
KINDS = ("input", "output", "cache_read", "cache_creation")


def local(zone, *when):
    return int(datetime(*when, tzinfo=ZoneInfo(zone)).timestamp())


@pytest.fixture(scope="module", params=["Europe/Oslo", "Asia/Kathmandu"])
def busy(request, open_accounting):
    accounting, chance, responses = open_accounting(request.param), random.Random(7), []
    accounting.clock.advance(NOW)
    for n in range(120):
        at = NOW - chance.choice((DAY, 9 * DAY, 40 * DAY)) * chance.random()
        counts = [chance.randrange(5000) for _ in KINDS]
        project, model = chance.choice("abcdefg"), chance.choice(list(RATES))
        labels = {"directory": project, "project": project, "branch": chance.choice("xy")}
        accounting.post(f"s{n % 9}", f"r{n}", at, (*counts, 0), model=model, **labels)
        responses.append((at, project, model, counts))
    return accounting, responses


@pytest.mark.parametrize("chart", ["cost", "tokens", "co2", "models", "providers"])
def test_groups_sum_to_the_total_which_is_that_of_the_responses(busy, chart):
    accounting, responses = busy
    groups = ["project", "branch", "provider", "model", "session"]
    ranges = [{"range": name} for name in ("week", "month", "this-month")]
    ranges += [{"start": NOW - 20 * DAY, "end": NOW - 999}, {"start": NOW - 5 * HOUR, "end": NOW}]
    filters = [{}, {"project": "a, b", "token_type": "output,cache_read"}, {"scope": "project:c"}]
    for group, span, wanted in product(
        groups + ["token_type"] * (chart == "tokens"), ranges, filters
    ):
        drawn = accounting.chart(chart=chart, group=group, **span, **wanted)
        projects = "c" if "scope" in wanted else "abcdefg"
        projects = "ab" if "project" in wanted and drawn["group"] != "project" else projects
        kinds = (1, 2) if "token_type" in wanted and group != "token_type" else range(4)
        weights = {"tokens": lambda *_: 1, "co2": lambda *_: 0.0001587}
        weight = weights.get(chart, lambda model, kind: RATES[model][kind] / 10**9)
        expected = sum(
            counts[kind] * weight(model, kind)
            for at, project, model, counts in responses
            if drawn["start"] <= at < drawn["end"] and project in projects
            for kind in kinds
        )
        assert drawn["total"] == pytest.approx(expected)
        assert sum(point["value"] for point in drawn["series"]) == pytest.approx(expected)
        assert {point["ts"] for point in drawn["series"]} <= set(drawn["bucket_starts"])
        assert len(drawn["top_contributors"]) == min(
            len({p["project"] for p in drawn["series"]}), 5
        )
        if chart == "tokens":
            assert sum(drawn["token_split"].values()) == expected


def test_every_report_has_the_same_total(busy):
    accounting, responses = busy
    views = product(("day", "week", "month", "project", "model", "session"), (None, "America/Lima"))
    totals = {sum(s.tokens for s in accounting.lines(by, zone=zone).values()) for by, zone in views}
    assert totals == {sum(sum(counts) for *_, counts in responses)}


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        ("Europe/Oslo", date(2026, 3, 29), 23),
        ("Europe/Oslo", date(2025, 10, 26), 25),
        ("America/Havana", date(2026, 3, 8), 23),  # It has no midnight.
        ("America/Havana", date(2025, 11, 2), 25),  # It has two.
        ("Australia/Lord_Howe", date(2025, 10, 5), 23.5),
    ],
)
def test_a_day_with_a_clock_change(accounting, zone, day, hours):
    start = local(zone, day.year, day.month, day.day)
    end = int(start + hours * HOUR)
    for at in (start - 1, start, end - 1, end):
        accounting.post("s", str(at), at)
    accounting.restart(zone)
    assert list(accounting.costs("day").values()) == [COST, 2 * COST, COST]
    assert accounting.costs("day", since=day, until=day) == {str(day): 2 * COST}
    accounting.clock.advance(start + 29 * DAY + 12 * HOUR)
    series = accounting.chart(chart="tokens", range="month")["series"]
    assert [(point["ts"], point["value"]) for point in series] == [(start, 240), (end, 120)]


def test_weeks_and_months_are_cut_at_the_days_asked_for(accounting):
    for day in (26, 27, 28):
        accounting.post("s", str(day), local("UTC", 2026, 2, day))
    accounting.post("s", "monday", local("UTC", 2026, 3, 2))
    since = date(2026, 2, 27)
    assert accounting.costs("week", since=since) == {"2026-02-23": 2 * COST, "2026-03-02": COST}
    assert accounting.costs("month", since=since, until=date.max) == {
        "2026-02": 2 * COST,
        "2026-03": COST,
    }


@pytest.mark.parametrize(
    ("query", "seconds", "number"),
    [
        ({}, 60, 1440),
        ({"range": "week"}, HOUR, 168),
        ({"range": "month"}, DAY, 30),
        ({"range": "year"}, DAY, 365),
        ({"start": 7, "end": 7 + 2 * DAY}, 60, 2880),
        ({"start": 7, "end": 7 + 14 * DAY}, HOUR, 336),
        ({"start": 7, "end": 7 + 15 * DAY}, DAY, 15),
        ({"chart": "state", "granularity": "1m"}, 60, 45),
        ({"chart": "state", "granularity": "8h"}, 8 * HOUR, 21),
        ({"chart": "state", "granularity": "1y"}, 365 * DAY, 8),
        ({"chart": "autonomy_duration", "window": "1y"}, 7 * DAY, 52),
    ],
)
def test_buckets(accounting, query, seconds, number):
    accounting.clock.advance(NOW)
    drawn = accounting.chart(**query)
    starts = drawn["bucket_starts"]
    assert (drawn["bucket_seconds"], len(starts), starts[0]) == (seconds, number, drawn["start"])
    assert {later - earlier for earlier, later in pairwise(starts)} == {seconds}


def test_this_month_starts_on_the_first():
    month = timelines.of_range("this-month", NOW + 20 * DAY, ZoneInfo("Europe/Oslo"))
    assert (month.start, len(month.bucket_starts)) == (local("Europe/Oslo", 2026, 4, 1), 21)


def test_the_forecast_carries_a_line_on(accounting):
    for minute in range(10):
        accounting.post("s", str(minute), minute * 60, cost=(minute + 1) * 10**9)
    assert accounting.chart(start=0, end=600)["forecast"] == {
        "projected": 55 + 11 + 12,
        "basis": "linear",
        "horizon_buckets": 2,
        "series": [{"ts": 600, "value": 11}, {"ts": 660, "value": 12}],
    }
    assert "forecast" not in accounting.chart(chart="co2", start=0, end=600)


def test_zones_are_found_however_they_are_set():
    for given in ("Asia/Tokyo", ":Asia/Tokyo", "/nowhere/zoneinfo/Asia/Tokyo"):
        assert local_zone_name({"TZ": given}) == "Asia/Tokyo"
    assert zone_named("+05:45").utcoffset(None).seconds == 5.75 * HOUR
    for name in ("../etc/passwd", "Europe", "Mars/Base", "+05:07", "\0"):
        with pytest.raises(ValueError, match="is not a time zone"):
            zone_named(name)


@pytest.mark.parametrize(
    ("key", "cell"),
    [("=1", "'=1"), (" @a", "' @a"), ("\t-1", "\\t-1"), ("a;+1", "a;'+1"), ("a\r=1", "a\\r=1")],
)
def test_no_cell_is_a_formula(key, cell):
    row = dict.fromkeys(fields_dict(CostRow), 0) | {
        "key": key,
        "models": [key],
        "cost_nanodollars": 5,
    }
    line = as_comma_separated(shaped({"by": "project", "rows": [row]})).splitlines()[1]
    assert line == f'"{cell}",0.000000005,0,0,0,0,0,0,"{cell}"'
