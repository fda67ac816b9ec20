"""Turns that nobody typed: retries, continuations, steering and background work."""

import json

import pytest

from tests.support.daemon import Daemon, wait_until
from tests.support.sessions import scripted_profile, start_session

UNFINISHED = "I've read the config loader. Now let me update the tests:"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    profiles = [
        scripted_profile("hasty", "steering", MJ_RETRY_DELAYS_MS="1,1,1"),
        scripted_profile("patient", MJ_RETRY_DELAYS_MS="600000"),
        scripted_profile("dawdler", f"always=say: {UNFINISHED}"),
    ]
    with Daemon(tmp_path_factory.mktemp("daemon"), "\n".join(profiles)) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture
def hasty(daemon, project):
    return start_session(daemon, project, profile_id="hasty")


def turns(session, kind):
    return [event["data"]["turn"] for event in session.events() if event["type"] == kind]


def test_a_wait_follows_retries_and_answers_with_the_last(hasty):
    ended = hasty.turn("flaky: 2 529")
    assert (ended["outcome"], ended["final_message"]) == ("finished", "recovered")
    assert "capacity_retry" not in ended
    first, second, third = turns(hasty, "turn_ended")
    assert (ended["requested_turn_id"], ended["turn_id"]) == (
        first["accepted_ordinal"],
        third["accepted_ordinal"],
    )
    assert (first["outcome"]["kind"], first["retried_as"]) == ("failed", second["accepted_ordinal"])
    assert hasty.texts("user") == ["flaky: 2 529"]


@pytest.mark.parametrize(("status", "attempts"), [(500, 4), (401, 1)])
def test_retries_are_bounded_and_only_for_what_may_pass(hasty, status, attempts):
    ended = hasty.turn(f"flaky: 99 {status}")
    assert (ended["outcome"], ended["turn_number"]) == ("error", attempts)
    assert ended["diagnostic"]["http_status"] == status
    assert ended["diagnostic"]["message"] in ended["message"]
    assert hasty.get()["last_turn_diagnostic"] == ended["diagnostic"]


def test_an_armed_retry_shows_in_a_timeout_and_an_interrupt_cancels_it(daemon, project):
    session = start_session(daemon, project, profile_id="patient")
    turn = session.prompt("flaky: 1 500")
    session.until(activity_state={"state": "retry"})
    late = session.wait(turn, timeout_secs=1)
    assert (late["outcome"], late["capacity_retry"]["attempt"]) == ("timeout", 1)
    session.post("/interrupt-turn")
    assert session.wait(turn)["outcome"] == "cancelled"


def test_a_spent_quota_is_its_own_outcome(hasty):
    error = {"code": -32603, "message": "You've hit your usage limit. Try again later."}
    ended = hasty.turn(f"reply: {json.dumps({'error': error})}")
    assert (ended["outcome"], ended["turn_number"]) == ("quota_limit", 1)
    assert turns(hasty, "turn_ended")[0]["outcome"]["reason"] == "quota_limit"


@pytest.mark.slow
def test_a_blocking_question_needs_input_unless_the_reader_is_off(hasty, own, project):
    question = "say: I can't continue until you choose. Which database should I use?"
    ended = hasty.turn(question)
    assert (ended["outcome"], ended["pending_elicitations"]) == ("input_required", [])
    asked, last = hasty.events()[-2:]
    assert (asked["type"], asked["data"]) == ("input_required", {"turn_id": ended["turn_id"]})
    assert last["data"]["turn"]["outcome"]["kind"] == "input_required"
    own.configure("[jev]\nenabled = false")
    assert start_session(own, project).turn(question)["outcome"] == "finished"


def test_unfinished_work_is_continued_three_times_and_only_a_settling_wait_sees_it(daemon, project):
    session = start_session(daemon, project, profile_id="dawdler")
    assert session.turn("do it")["turn_number"] == 1
    assert session.wait()["turn_number"] == 4
    assert [text[:14] for text in session.texts("user")] == ["do it", *["[continuation]"] * 3]


def test_a_prompt_is_steered_into_the_running_turn_unless_it_asks_to_queue(hasty, tmp_path):
    host = hasty.prompt(f"until: {tmp_path / 'go'}", command_id="host")
    hasty.until_said("waiting")
    steered = hasty.prompt("and this")
    hasty.until_said("(steered: and this)")
    queued = hasty.prompt("say: afterwards", queue=True)
    (tmp_path / "go").touch()
    shared = hasty.wait(steered)
    assert (shared["outcome"], shared["turn_id"], shared["turn_number"]) == ("finished", steered, 1)
    assert shared["final_message"] == hasty.wait(host)["final_message"]
    assert hasty.wait(queued)["turn_number"] == 2
    started = [turn.get("steered_into") for turn in turns(hasty, "turn_started")]
    assert started == [None, "host", None]
    assert hasty.get("/usage")["coverage"]["recorded_turns"] == 2


@pytest.mark.slow
def test_a_background_task_keeps_a_session_from_settling_until_it_is_stopped(hasty, tmp_path):
    ended = hasty.turn(f"task: {tmp_path / 'never'}")
    assert (ended["outcome"], ended["next"]["state"]) == ("finished", "background")
    [task] = ended["session"]["background_tasks"]
    assert ended["session"]["background_work"]["tasks"] == [task]
    assert hasty.wait(timeout_secs=1)["outcome"] == "timeout"
    assert hasty.request("PUT", "/files?path=a", b"").status == 409
    assert hasty.request("POST", "/checkpoint").status == 200

    stop = {"background_task_id": task["id"]}
    assert hasty.request("POST", "/background-tasks/stop", stop).status == 202
    assert hasty.wait()["session"]["background_tasks"] == []
    assert hasty.request("POST", "/background-tasks/stop", stop).status == 409


def test_a_settling_wait_includes_a_turn_that_the_agent_starts_by_itself(hasty, tmp_path):
    hasty.answer(f"watch: {tmp_path / 'done'}")
    (tmp_path / "script").write_text("say: the build passed")
    (tmp_path / "script").rename(tmp_path / "done")
    settled = hasty.wait()
    assert (settled["final_message"], settled["turn_number"]) == ("the build passed", 2)
    assert turns(hasty, "turn_started")[1]["origin"] == "agent"


@pytest.mark.slow
def test_kimi_gives_no_bundle_unasked_without_word_of_its_tasks(shared, project):
    session = start_session(shared, project, profile_id="other-kind", prompt="say: hi")
    assert wait_until(lambda: session.get()["background_work"])["known"] is None
    refused = session.request("POST", "/export", {"kind": "bundle"})
    assert (refused.status, "background tasks" in refused.json["error"]) == (409, True)
    session.suspend()
