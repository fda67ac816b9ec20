"""An accepted prompt runs, or stays where the person can see it and send it again."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import psutil
import pytest

from mjolnir.system.worker_directory import LOCK
from tests.support.daemon import Daemon, wait_until
from tests.support.sessions import create_session, start_session


def unsent(session):
    return [each["text"] for each in session.get("/unsent-prompts")["prompts"]]


@pytest.mark.slow
def test_a_prompt_on_its_way_as_an_idle_suspend_begins_is_run(tmp_path, project):
    with Daemon(tmp_path / "own", "[sessions]\nsuspend_after_idle_seconds = 1") as daemon:

        def race():
            """The frozen worker hears the prompt only once the suspend has been accepted."""
            session = create_session(daemon, project, prompt=f"until: {tmp_path / 'never'}")
            session.until_said("waiting")
            session.post("/interrupt-turn")
            session.wait()
            lock = session.worker_directory / LOCK
            with suppress(psutil.NoSuchProcess, OSError), ThreadPoolExecutor() as pool:
                worker = psutil.Process(int(lock.read_text()))
                worker.suspend()
                body = {"text": "count: 3 100"}
                sending = pool.submit(session.request, "POST", "/prompt", body)
                wait_until(lambda: session.get()["lifecycle"] != "live")
                worker.resume()
                # On a slow machine the suspend comes first, and the prompt is refused.
                return sending.result().status == 202 and (session, sending.result().json)

        session, accepted = wait_until(race)
        ended = session.wait(accepted["turn_id"])
        assert (ended["outcome"], ended["final_message"]) == ("finished", "1 2 3 ")
        session.until(lifecycle="suspended", has_error=False)


def test_the_first_prompt_of_a_failed_launch_can_be_given_to_a_new_session(shared, project):
    text = "say: naïve \x1b[31m\n"
    session = create_session(shared, project, profile_id="broken", prompt=text)
    waited = shared.mj("wait", "-s", session.id)
    assert (waited.returncode, "1 prompt did not reach the agent" in waited.stderr) == (1, True)
    assert "did not start" in shared.mj("unsent", "-s", session.id).stdout
    assert shared.mj("unsent", "-s", session.id, "1").stdout == text
    assert shared.mj("unsent", "-s", session.id, "--send").returncode == 1
    assert unsent(session) == [text]
    assert shared.mj("unsent", "-s", session.id, "--discard").returncode == 0
    assert (unsent(session), session.get().get("unsent_prompts")) == ([], None)


def test_prompts_behind_a_quota_stop_are_kept_and_not_failed_in_turn(session, tmp_path):
    def stop_with_a_queue(message):
        go = tmp_path / str(len(message))
        session.prompt(f"until: {go}")
        refusal = json.dumps({"error": {"code": -32603, "message": message}})
        texts = f"reply: {refusal}", "say: second", "say: third"
        turns = [session.prompt(each, queue=True) for each in texts]
        go.touch()
        assert session.wait(turns[0])["outcome"] == "quota_limit"
        return turns[1:]

    for turn in stop_with_a_queue("You exceeded your current quota"):
        ended = session.wait(turn)
        assert (ended["outcome"], ended.get("turn_number")) == ("quota_limit", None)
    assert unsent(session) == ["say: second", "say: third"]
    assert "2 unsent" in session.daemon.mj("sessions").stdout
    assert session.daemon.mj("unsent", "-s", session.id, "--send").stdout == "Queued 2 prompts.\n"
    session.wait()
    assert (session.texts("agent")[-2:], unsent(session)) == (["second", "third"], [])

    stop_with_a_queue("You've hit your usage limit. Try again in 2 hours.")
    held = wait_until(lambda: "hold" in (now := session.get()) and now)
    assert (held["hold"]["reason"], held["queued_prompts"]) == ("quota", 2)
    assert held["hold"]["until_ms"] == held["quota_recovery"]["resume_at_ms"]
    session.post("/queued-prompts/clear")
    session.until(hold=None, unsent_prompts=None)


@pytest.mark.slow
def test_everyone_hears_what_a_resume_from_an_older_checkpoint_has_lost(own, project):
    session = start_session(own, project, prompt="run: >saved")
    session.post("/checkpoint")
    session.answer("run: >unsaved")
    own.close()
    with closing(sqlite3.connect(own.locations.database)) as db, db:
        db.execute("UPDATE sessions SET phase = 'suspended', environment_id = NULL")
    own.start()
    lost = 'without the work of 1 later turn: "run: >unsaved"'
    assert lost in own.mj("resume", "-s", session.id).stderr
    assert lost in session.wait()["message"]
    assert lost in own.mj("sessions", "-s", session.id).stdout
    assert lost in own.mj("prompt", "-s", session.id, "say: on").stderr
    heard = session.turn("recall")
    assert (heard["final_message"].count(lost), "lost_work" in heard) == (1, False)
    session.suspend()
    assert "lost_work" not in session.resume()


@pytest.mark.slow
def test_a_timeout_covers_the_whole_command(own, project):
    session = start_session(own, project)
    prompt = ("prompt", "-s", session.id, "--timeout", "1", "say: once", "--command-id", "c")
    worker, daemon = session.worker, psutil.Process(own.pid)
    worker.suspend()
    # Without the limit, each of these takes at least 30 s.
    assert "did not acknowledge" in own.mj(*prompt, timeout=25).stderr
    session.until(state="Disconnected", is_idle=False)
    assert "could not take the prompt within 1 s" in own.mj(*prompt, timeout=25).stderr
    worker.resume()
    daemon.suspend()
    frozen = own.mj("wait", "-s", session.id[:4], "--timeout", "1", timeout=25)
    daemon.resume()
    assert (frozen.returncode, "did not answer within 1 s" in frozen.stderr) == (1, True)
    assert session.turn("say: once", command_id="c")["final_message"] == "once"
    assert session.texts("user").count("say: once") == 1
