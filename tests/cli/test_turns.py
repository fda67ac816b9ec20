"""Models, usage, messages, tasks and retries with `mj`, against a real daemon."""

import json
import shlex

import pytest

from tests.support.commands import fails, ok
from tests.support.daemon import wait_until
from tests.support.sessions import RemoteSession, start_session
from tests.support.terminal import Terminal

UNFINISHED = "I have fixed the parser. Now let me run the tests:"


def detail(daemon, session):
    lines = ok(daemon, "sessions", "-s", session.id).splitlines()
    return {key: value.strip() for key, _, value in (line.partition("  ") for line in lines)}


@pytest.mark.slow
def test_a_model_is_listed_chosen_and_changed(shared, session, project):
    listed = [line.split() for line in ok(shared, "models", "--profile", "scripted").splitlines()]
    assert listed[1:3] == [["*", "small", "Small"], ["large", "Large"]]
    assert ["high", "High"] in listed
    line = ["new", "--workspace", "tests", "--profile", "scripted", "--project-directory", project]
    assert "small, large" in fails(shared, *line, "--model", "huge")
    printed = ok(shared, *line, "--model", "large", "--effort", "high")
    chosen = RemoteSession(shared, printed.strip())
    chosen.wait()
    assert detail(shared, chosen).items() >= {"model": "large", "effort": "high"}.items()
    change = ["set-config", "-s", chosen.id, "--key", "effort", "--value"]
    assert "effort  low" in ok(shared, *change, "low")
    assert "low, high" in fails(shared, *change, "max")


@pytest.mark.slow
def test_usage_tells_an_absent_figure_from_zero(shared, session):
    counts = {"totalTokens": 1200, "inputTokens": 1200, "outputTokens": 0}
    whole = {"usage": counts, "_meta": {"mjolnir.dev/usage-scope": "turn"}}
    for report in (whole, {}):
        session.turn(f"reply: {json.dumps({'result': {'stopReason': 'end_turn', **report}})}")
    _, first, second, total, _, remark = ok(shared, "usage", "-s", session.id).splitlines()
    assert first.split()[1:] == ["turn", "1,200", "-", "-", "0", "-", "1,200", "-"]
    assert second.split()[1:] == ["no", "report", *"-------"]
    assert (total.split()[1], "1 of 2 turns" in remark) == ("1,200", True)
    page = ok(shared, "usage", "-s", session.id, "--limit", "1", "--json")
    assert len(json.loads(page)["turns"]) == 1


def test_a_message_is_the_users_from_a_shell_and_a_peers_from_a_session(shared, session, project):
    sent = ok(shared, "message", "-s", session.id, "say: hi")
    assert ok(shared, *shlex.split(sent.partition(": mj ")[2])) == "hi\n"
    peer = start_session(shared, project)
    assert "mailbox" in peer.answer(f"run: mj message --session {session.id} 'say: heard'")
    assert session.wait()["final_message"] == "heard"
    assert peer.id in session.texts("user")[-1]


@pytest.mark.slow
def test_an_event_is_delivered_once_for_its_key(shared, session):
    for text in ("the build is red", "a repeat"):
        ok(shared, "event", "-s", session.id, "--key", "build", text)
    ok(shared, "event", "-s", session.id, "--wake", "recall")
    heard = session.wait()["final_message"]
    assert ("the build is red" in heard, "a repeat" in heard) == (True, False)


@pytest.mark.slow
def test_a_running_turn_shows_its_silence_and_no_finished_message(shared, session, tmp_path):
    session.answer("say: complete")
    session.prompt(f"until: {tmp_path}/never")
    session.until_said("waiting")
    assert detail(shared, session)["silent for"].endswith("s")
    finished = ok(shared, "transcript", "-s", session.id, "--finished-only")
    assert finished.splitlines()[1:] == ["complete"]


def test_run_leaves_a_background_task_and_offers_to_stop_it(shared, session, tmp_path):
    closing = ok(shared, "run", "-s", session.id, f"task: {tmp_path}/never")
    shown = detail(shared, session)
    assert shown["state"] == "working, in the background"
    task = shown["task"].partition(": wait for")[0]
    [stop] = [line for line in closing.splitlines() if "mj stop-task" in line]
    assert task in ok(shared, *shlex.split(stop, comments=True)[1:])
    assert session.wait()["session"]["background_tasks"] == []
    assert task in fails(shared, "stop-task", "-s", session.id, task)


@pytest.mark.slow
def test_run_follows_a_retry_and_says_that_it_is_pending(shared, session):
    with Terminal(shared.env, shared.home, "run", "-s", session.id, "flaky: 1 529") as terminal:
        for words in ("529", "Retry 1.", "recovered", "✓ Finished"):
            terminal.expect(words)
        assert terminal.exit_status() == 0
    with Terminal(shared.env, shared.home, "run", "-s", session.id, "flaky: 9 529") as terminal:
        terminal.expect("Retry 1.")
        terminal.expect("Waiting to retry")
        assert "armed" in wait_until(lambda: detail(shared, session).get("retry"))
        ok(shared, "interrupt-turn", "-s", session.id)
        assert terminal.exit_status() == 1


def test_run_reports_on_the_last_continuation(shared, session):
    shown = ok(shared, "run", "-s", session.id, f"say: {UNFINISHED}")
    assert shown.index(UNFINISHED + "\n\nThe agent stopped midway") < shown.index("✓ Finished")
    assert session.get()["is_idle"]


def test_run_can_clear_the_conversation(shared, session):
    session.answer("say: marzipan")
    assert ok(shared, "run", "-s", session.id, "/clear") == "Context cleared.\n"
    assert session.answer("recall") == "recall"
