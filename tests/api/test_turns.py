from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.daemon import wait_until
from tests.support.sessions import create_session


def test_a_session_with_no_turn_has_settled(session):
    settled = session.wait()
    assert settled["outcome"] == "finished"
    assert settled["relay"] == {"state": "connected"}
    assert not {"turn_id", "turn_number", "next", "final_message"} & set(settled)


def test_a_wait_describes_the_turn_that_it_names(session):
    accepted = session.request("POST", "/prompt", {"text": "run: echo one"})
    assert accepted.status == 202
    first = accepted.json["turn_id"]
    second = session.turn("say: two")
    ended = session.wait(first)
    assert (ended["turn_id"], ended["requested_turn_id"]) == (first, first)
    assert (ended["outcome"], ended["stop_reason"]) == ("finished", "end_turn")
    assert (ended["final_message"], ended["turn_number"], ended["tool_calls"]) == ("one\n", 1, 1)
    assert 0 < ended["elapsed_ms"] < 600_000
    assert (second["turn_number"], second["tool_calls"]) == (2, 0)
    assert session.wait()["turn_id"] == second["turn_id"]

    last = session.get()["last_turn_outcome"]
    assert last["outcome"] == {"kind": "completed", "stop_reason": "end_turn"}
    assert last["accepted_ordinal"] < last["turn_start_position"] < last["completed_ordinal"]
    listed = session.daemon.call("GET", "/sessions")["sessions"]
    assert {"last_turn_outcome" in each for each in listed} == {False}


def test_a_prompt_that_waits_answers_as_a_wait_does(session):
    reply = session.request("POST", "/prompt", {"text": "say: hi", "wait": {}})
    assert reply.status == 200
    assert reply.json["requested_turn_id"] == reply.json["turn_id"]


def test_a_repeated_command_id_is_one_turn(session):
    first = session.prompt("say: once", command_id="same")
    session.wait(first)
    assert session.prompt("say: once", command_id="same") == first
    assert session.request("POST", "/prompt", {"text": "other", "command_id": "same"}).status == 409
    assert session.texts("user") == ["say: once"]


def test_queued_prompts_run_in_order_and_can_be_cleared(session, tmp_path):
    running = session.prompt(f"until: {tmp_path / 'go'}")
    dropped = session.prompt("say: dropped", queue=True)
    assert session.get()["queued_prompts"] == 1
    cleared = session.post("/queued-prompts/clear")["turn_id"]
    kept = session.prompt("say: kept", queue=True)
    assert session.wait(cleared)["outcome"] == "finished"
    assert session.wait(dropped)["outcome"] == "cancelled"
    (tmp_path / "go").touch()
    assert session.wait()["turn_id"] == kept
    assert session.wait(running)["final_message"] == "waiting done"
    assert session.texts("user")[1:] == ["say: kept"]


@pytest.mark.slow
def test_a_silent_turn_times_out_with_its_silence_and_an_interrupt_frees_it(session):
    turn = session.prompt("hang")
    session.until_said("working")
    late = session.wait(turn, timeout_secs=1)
    assert late["outcome"] == "timeout"
    assert "last activity" in late["message"]
    assert late["next"]["state"] == "turn"
    assert late["session"]["chat_phase"] == "running"
    assert session.request("POST", "/interrupt-turn").status == 202
    assert session.wait(turn)["outcome"] == "cancelled"
    assert session.answer("say: free") == "free"


@pytest.mark.parametrize(
    ("prompt", "said"),
    [
        ("stop: max_tokens", "max_tokens"),
        ("stop: something_new", "something_new"),
        ("silent: 429 Too Many Requests", "429"),
        ("crash", "3"),
    ],
)
def test_a_failure_is_never_called_a_success(session, prompt, said):
    session.answer("say: before")
    ended = session.turn(prompt)
    assert ended["outcome"] == "error"
    assert said in ended["message"]
    assert ended["message"] in session.texts("system")[-1]
    assert session.answer("recall").startswith("say: before")


def test_a_shell_command_that_fails_fails_its_turn(shared, project):
    ended = create_session(shared, project, profile_id="shell", prompt="echo out; exit 7").wait()
    assert (ended["outcome"], ended["final_message"]) == ("error", "out\n")
    assert "7" in ended["message"]


def test_a_prompt_for_a_starting_session_is_held_until_it_can_be_taken(shared, project):
    session = create_session(shared, project, prompt="say: first")
    assert session.answer("recall") == "say: first | recall"


def test_an_interrupt_withdraws_a_held_prompt(shared, project):
    session = create_session(shared, project, profile_id="stuck")
    with ThreadPoolExecutor() as pool:
        held = pool.submit(session.request, "POST", "/prompt", {"text": "say: held"})
        wait_until(lambda: session.request("POST", "/interrupt-turn").status and held.done())
    assert held.result().status == 409
    assert "withdrawn" in held.result().json["error"]
    session.destroy()


def test_destroying_a_session_stops_its_waiters(session):
    turn = session.prompt("count: 100000 20")
    connection = session.daemon.connect(local=True)
    connection.request("POST", f"/api/v1/sessions/{session.id}/wait", f'{{"turn_id": {turn}}}')
    session.until_said("3 ")
    session.destroy()
    assert b'"outcome":"stopped"' in connection.getresponse().read()
    connection.close()


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/prompt", {"text": ""}),
        ("/prompt", {"text": "x" * (2**20 + 1)}),
        ("/prompt", {"text": "hi", "command_id": ""}),
        ("/prompt", {"text": "hi", "wait": {"timeout_secs": 0}}),
        ("/prompt", {"txet": "hi"}),
        ("/prompt", b"{"),
        ("/wait", {"timeout_secs": 3601}),
        ("/wait", {"turn_id": "1"}),
        ("/wait", {"turn_id": -1}),
        ("/interrupt-turn", {"force": True}),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_malformed_request_is_refused_before_the_session_is_looked_for(shared, path, body):
    refused = shared.request("POST", f"/sessions/{'0' * 32}{path}", body)
    assert refused.status == 400
    assert refused.headers["Cache-Control"] == "no-store"


def test_a_session_is_found_by_a_long_prefix_only(session):
    assert session.daemon.call("GET", f"/sessions/{session.id[:8]}")["id"] == session.id
    for unknown in (session.id[:7], "0" * 32, "%25", "session-1"):
        assert session.daemon.request("GET", f"/sessions/{unknown}").status == 404
