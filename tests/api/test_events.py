import json

import psutil
import pytest

from tests.support.daemon import wait_until
from tests.support.http_client import exchange
from tests.support.sessions import start_session, workspace_of


def durable(events):
    return [event for event in events if event.event != "activity_changed"]


def test_a_turn_is_two_events_that_carry_their_sequence(session):
    with session.daemon.events(f"/events?session_id={session.id}") as stream:
        [current] = stream.until("activity_changed")
        turn = session.turn("say: hi")["turn_id"]
        started, ended = durable(stream.until("turn_ended"))
    assert current.id is None
    assert current.data["data"]["activity"]["is_idle"] is True
    assert current.data["seq"] < started.id == started.data["seq"] < ended.id
    assert (started.event, started.data["session_id"]) == ("turn_started", session.id)
    assert started.data["data"]["turn"]["accepted_ordinal"] == turn
    assert ended.data["data"]["turn"]["outcome"] == {"kind": "completed", "stop_reason": "end_turn"}


def test_activity_follows_a_turn(session, tmp_path):
    session.prompt(f"run: while [ ! -e {tmp_path}/go ]; do sleep 0.05; done")
    with session.daemon.events(f"/events?session_id={session.id}") as stream:
        changes = (e.data["data"]["activity"] for e in stream if e.event == "activity_changed")
        working = next(each for each in changes if each["details"]["kind"] == "step")
        (tmp_path / "go").touch()
        idle = next(each for each in changes if each["is_idle"])
    assert working["details"]["last_activity_at_ms"] >= working["details"]["turn_started_at_ms"]
    assert "last_activity_at_ms" not in idle["details"]


def test_filters_apply_together(session, project):
    elsewhere = workspace_of(session.daemon, "elsewhere")
    other = start_session(session.daemon, project, workspace_id=elsewhere, prompt="say: other")
    session.answer("say: mine")
    with session.daemon.events(f"/events?workspace_id={elsewhere}&after_seq=0") as stream:
        assert {event.data["session_id"] for event in stream.until("activity_changed")} == {
            other.id
        }
    both = f"/events?workspace_id={elsewhere}&session_id={session.id}&after_seq=0"
    with session.daemon.events(both) as stream:
        session.destroy()
        assert list(stream) == []


@pytest.mark.parametrize(
    ("query", "header"),
    [("?after_seq=-1", None), ("?after_seq=999999", None), ("?after_seq=0", "1"), ("", "x")],
)
def test_a_cursor_that_cannot_be_right_is_refused(shared, query, header):
    assert shared.request("GET", f"/events{query}", headers={"Last-Event-ID": header}).status == 400


@pytest.mark.slow
def test_a_client_that_was_away_gets_every_event_once_in_order(own, project):
    session = start_session(own, project)
    connection = own.connect(local=True)
    for _ in range(1000):
        body = {"text": "say: hi", "wait": {}}
        assert exchange(connection, "POST", f"/api/v1/sessions/{session.id}/prompt", body).body
    connection.close()
    own.kill()
    with own.start().events(headers={"Last-Event-ID": "2"}) as stream:
        replayed = stream.until("activity_changed")[:-1]
    assert [event.id for event in replayed] == list(range(3, 2002))


@pytest.mark.slow
def test_subscribers_that_never_read_cost_no_memory_and_leave_nothing(own, project):
    session = start_session(own, project)
    paths = [f"/sessions/{session.id}/live"] * 5 + ["/events"] * 5
    deaf = [own.events(path) for path in paths]
    before = psutil.Process(own.pid).memory_info().rss
    with own.events(paths[0]) as healthy:
        session.prompt("flood: 5000 10000")
        received = 0
        while received < 50_000_000:
            frame = next(healthy)
            received += len(frame.data["text"]) if frame.data.get("role") == "agent" else 0
    assert psutil.Process(own.pid).memory_info().rss - before < 100 * 2**20
    for stream in deaf:
        stream.close()
    wait_until(lambda: own.call("GET", "/daemon")["clients"] == 1)


@pytest.mark.slow
def test_a_destroyed_sessions_events_go_with_it(session):
    session.answer("say: hi")
    session.destroy()
    start_session(session.daemon, session.daemon.home)
    with session.daemon.events("/events?after_seq=0") as stream:
        assert session.id not in json.dumps([e.data for e in stream.until("activity_changed")])
