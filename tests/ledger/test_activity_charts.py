import pytest

from mjolnir.store.observations import enter_state, record_span

DAY = 86400
NOW = 400 * DAY + 1800


@pytest.fixture
def accounting(accounting):
    accounting.clock.advance(NOW)
    accounting.seen("one")
    accounting.seen("child", is_subagent=True)
    accounting.seen("managed", "other", is_managed=True)
    return accounting


def test_agents_and_states(accounting):
    for session, state, ago in [
        ("one", "working", 240),
        ("child", "working", 170),
        ("one", "waiting", 150),
        ("child", None, 120),
        ("managed", "working", 60),
        ("one", "ready", 60),
    ]:
        accounting.write(enter_state, session, state, NOW - ago)

    agents = accounting.chart(chart="agents", group="model", start=NOW - 300, end=NOW)
    points = [(NOW - each["ts"], each["project"], each["value"]) for each in agents["series"]]
    assert points == [(240, "app", 1), (180, "app", 2), (120, "app", 1), (60, "other", 1)]
    assert agents["concurrency"] == {"peak": 2, "average": 290 / 300, "current": 1}

    grid = accounting.chart(chart="state", granularity="1m")
    assert grid["projects"] == ["app", "other"]
    assert {state: rows["app"][-5:-1] for state, rows in grid["by_state"].items()} == {
        "working": [1, 2, 0, 0],
        "waiting": [0, 1, 1, 0],
        "ready": [0, 0, 0, 1],
        "error": [0, 0, 0, 0],
    }
    assert grid["by_state"]["ready"]["app"][-1] == 1
    assert accounting.chart(False, chart="state")["projects"] == ["app"]
    assert accounting.chart(chart="state", scope="session:managed")["projects"] == ["other"]
    accounting.post("one", "r", NOW)
    assert accounting.chart(chart="state", provider="anthropic")["projects"] == ["app"]


def test_autonomy(accounting):
    today = 400 * DAY
    for span in [
        ("one", today - 40 * DAY, today - 39 * DAY, False),
        ("one", today - 100, today + 200, True),
        ("child", today + 50, today + 150, False),
        ("managed", NOW - 1000, None, False),
    ]:
        accounting.write(record_span, *span)

    lengths = accounting.chart(chart="autonomy_duration")
    figures = {"p95": 290, "p50": 200, "p5": 110, "min": 100, "max": 300, "count": 2}
    assert lengths["summary"] == figures
    assert lengths["buckets"] == [{"ts": today, **figures, "thin": True}]
    assert lengths["kinds"] == {"top_level": 2, "subagent": 1, "unknown": 0}
    assert lengths["measurement"] == {"running": 1, "start_lower_bound": 1}
    assert (lengths["earliest_span"], lengths["total_recorded"]) == (today - 40 * DAY, 4)

    projects = accounting.chart(chart="autonomy_projects")
    other, app = projects["panels"]
    assert (other["longest"], other["longest_running"]) == (1000, True)
    assert (app["total_seconds"], app["peak"], app["peak_top"], app["peak_sub"]) == (400, 2, 1, 1)
    assert [(each["longest"], each["peak"]) for each in app["buckets"]] == [(0, 1), (300, 2)]
    assert projects["summary"] == {
        "longest": 1000,
        "longest_project": "other",
        "peak": 2,
        "peak_project": "app",
        "runs": 3,
        "projects": 2,
    }
    assert accounting.chart(False, chart="autonomy_projects", window="1y")["summary"]["runs"] == 3
