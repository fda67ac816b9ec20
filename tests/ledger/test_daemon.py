"""The ledger in a real daemon. Each test keeps to a project of its own."""

import csv
import json
import os
import time
from typing import get_args

import pytest

from mjolnir.ledger.history.query import Chart
from tests.support.daemon import Daemon, wait_until
from tests.support.repositories import make_repository
from tests.support.sessions import start_session
from tests.support.spending import COST, MODEL, append, consent, response, spent

# 23:30 UTC on 1 March 2026.
LATE = 1772407800


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    daemon = Daemon(tmp_path_factory.mktemp("ledger"))
    append(daemon.home, "old", response("a", LATE, "/work/=old"), response("b", LATE, "/work/=old"))
    append(daemon.home, "odd", response("c", LATE, "/work/odd", model="homemade"))
    with daemon:
        assert spent(daemon)["rows"] == []
        for chart in get_args(Chart):
            assert history(daemon, f"chart={chart}&project=app")["chart"] == chart
        consent(daemon)
        yield daemon


def history(daemon, query):
    answer = daemon.monitor("GET", f"/api/v1/history?{query}")
    assert answer.status == 200, answer.body
    return answer.json


@pytest.mark.parametrize(
    "query",
    [
        "chart=pie",
        "group=colour",
        "group=token_type",
        "token_type=input,thought",
        "granularity=2m",
        "window=7d",
        "range=decade",
        "scope=project",
        "scope=colour:red",
        "chart=dora",
        "start=5",
        "start=9&end=5",
        "start=0&end=9999999999",
        f"start={10**18}&end={10**18 + 1}",
    ],
)
def test_a_bad_query_is_refused(daemon, query):
    assert daemon.monitor("GET", f"/api/v1/history?{query}").status == 400


def test_days_are_those_of_the_user_and_csv_holds_no_formula(daemon):
    daemon.env["TZ"] = "Europe/Oslo"
    table = daemon.mj("cost", "--project", "=old").stdout
    del daemon.env["TZ"]
    assert table.splitlines()[1].split() == [
        "2026-03-02",
        "200",
        "40",
        "0",
        "0",
        "<$0.01",
        "█" * 16,
    ]
    assert spent(daemon, "project==old")["rows"][0]["key"] == "2026-03-01"

    done = daemon.mj("cost", "--by", "project", "--until", "2026-03-01", "--csv")
    assert [row[:2] for row in csv.reader(done.stdout.splitlines())] == [
        ["project", "cost_usd"],
        ["'=old", "0.001200000"],
        ["odd", ""],
    ]
    assert "No price is known for homemade" in done.stderr


def test_a_price_that_is_added_applies_to_the_past(daemon):
    assert spent(daemon, "project=odd")["total"]["cost_usd"] is None
    daemon.configure("[prices.homemade]\ninput = 1\noutput = 0.5")
    assert spent(daemon, "project=odd")["total"]["cost_nanodollars"] == 110_000
    daemon.configure("")
    assert spent(daemon, "project=odd")["total"]["unpriced_tokens"] == 120


def test_managed_spend_outlives_its_session_and_needs_consent_on_the_monitor(daemon, tmp_path):
    session = start_session(daemon, make_repository(tmp_path / "managed"))
    counts = {"inputTokens": 100, "outputTokens": 20}
    meta = {"quota": {"model_usage": [{"model": MODEL, "token_count": counts}]}}
    result = {"stopReason": "end_turn", "usage": counts, "_meta": meta}
    session.turn(f"reply: {json.dumps({'result': result})}")
    session.destroy()

    [row] = spent(daemon, f"by=session&session={session.id[:8]}")["rows"]
    assert (row["key"], row["cost_nanodollars"]) == (session.id, COST)
    query = "scope=project:managed"
    assert daemon.call("GET", f"/history?{query}")["total"] == COST / 10**9
    assert history(daemon, query)["total"] == 0
    consent(daemon, "mjolnir", "sessions")
    assert history(daemon, query)["total"] == COST / 10**9


@pytest.mark.slow
def test_a_backfill_that_is_killed_and_repeated_changes_no_total(daemon):
    consent(daemon, grant=False)
    padding = {"type": "padding", "text": "x" * 60_000}
    paths = [
        append(daemon.home, f"many{n}", padding, response(n, LATE + n * 600, "/work/many"))
        for n in range(400)
    ]
    for path in paths:
        os.utime(path, (LATE, LATE))
    consent(daemon)
    wait_until(lambda: daemon.call("GET", "/cost")["backfill"]["read"])
    daemon.kill()
    daemon.start()
    consent(daemon)
    assert spent(daemon, "project=many")["total"]["cost_nanodollars"] == 400 * COST

    for path in paths[:200]:
        path.unlink()
    for path in paths[200:]:
        path.rename(path.with_name(f"copy-{path.name}"))
    consent(daemon, grant=False)
    consent(daemon)
    report = spent(daemon, "project=many")
    assert (report["backfill"]["read"], report["total"]["cost_nanodollars"]) == (200, 400 * COST)


def test_a_session_that_is_running_is_charted_as_it_goes(daemon, tmp_path):
    repository = make_repository(tmp_path / "live")
    for number in (1, 2):
        append(daemon.home, "live", response(f"live{number}", time.time(), repository))
        wait_until(
            lambda n=number: history(daemon, "scope=project:live")["total"] == n * COST / 1e9
        )
    wait_until(lambda: "live" in history(daemon, "chart=state&granularity=1m")["projects"])
    wait_until(lambda: history(daemon, "chart=yield&scope=project:live")["yield"] == 1)
