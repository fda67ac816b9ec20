"""The backlog, through a real daemon and `mj`."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime

import psutil
import pytest

from tests.support.daemon import Daemon, wait_until
from tests.support.repositories import git, make_repository
from tests.support.sessions import RemoteSession, scripted_profile

SETTINGS = "[tasks]\nconcurrency = 1\n" + scripted_profile("fixer", "always=run: echo x >> tries")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("backlog"), SETTINGS) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


def add(daemon, project, *arguments, profile="scripted"):
    done = daemon.mj("task", "add", "--profile", profile, *arguments, cwd=project)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def get(daemon, task_id):
    return daemon.call("GET", f"/tasks/{task_id}")


def until(daemon, task_id, state):
    def reached():
        now = get(daemon, task_id)
        assert now["state"] == state or now["state"] not in ("done", "failed"), now
        return now if now["state"] == state else None

    return wait_until(reached, f"the task to be {state}", timeout=90)


def session_of(daemon, task):
    return RemoteSession(daemon, task["session_id"])


@pytest.mark.slow
def test_a_task_starts_from_what_the_one_before_it_landed(daemon, project):
    first = add(daemon, project, "run: echo one > a", "--check", "test -e a", "--then", "land")
    (note := project.parent / "note.txt").write_text("attached")
    second = add(
        daemon, project, "run: cp a b", "--after", first, "--then", "land", "--attach", note
    )
    git(project, "checkout", "--quiet", "-b", "elsewhere")
    done = until(daemon, second, "done")
    assert git(project, "show", "main:b") == "one"
    assert done["reason"] == f"it landed on main as {git(project, 'rev-parse', 'main')[:8]}"
    assert session_of(daemon, done).items("user")[0]["attachments"][0]["name"] == "note.txt"
    session_of(daemon, done).until(lifecycle="suspended")
    assert second in daemon.mj("task", "report").stdout


def test_only_the_check_says_that_a_task_is_done(daemon, project):
    fixed = add(daemon, project, "Count", "--check", 'test "$(wc -l < tries)" = 2', profile="fixer")
    liar = add(
        daemon, project, "say: All done!", "--check", "echo no such file; exit 3", "--rounds", "1"
    )
    behind = add(daemon, project, "say: next", "--after", liar)
    assert until(daemon, fixed, "done")["rounds"] == 1
    failed = until(daemon, liar, "failed")
    assert (failed["reason"], failed["output"]) == (
        "its check failed with exit status 3",
        "no such file\n",
    )
    assert len(session_of(daemon, failed).texts("user")) == 2
    waiting = get(daemon, behind)
    assert (waiting["state"], waiting["reason"]) == (
        "queued",
        f"it comes after {liar}, which failed",
    )
    assert "no such file" in daemon.mj("task", "show", liar[:6]).stdout

    assert daemon.mj("task", "edit", liar, "--check", "true").returncode == 0
    assert daemon.mj("task", "retry", liar).returncode == 0
    until(daemon, behind, "done")
    assert get(daemon, liar)["session_id"] != failed["session_id"]
    assert session_of(daemon, failed).get()["lifecycle"] == "suspended"


def test_a_turn_that_fails_is_no_success_though_the_check_would_pass(daemon, project):
    error = json.dumps({"error": {"code": -32603, "message": "The key is wrong."}})
    failed = until(daemon, add(daemon, project, f"reply: {error}", "--check", "true"), "failed")
    assert "The key is wrong." in failed["reason"]


@pytest.mark.slow
def test_a_question_frees_the_slot_and_a_cancel_puts_the_session_away(daemon, project):
    asking, endless, last = (
        add(daemon, project, text) for text in ("ask", "until: never", "say: hi")
    )
    asked = until(daemon, asking, "waiting")
    running = until(daemon, endless, "running")
    assert get(daemon, last)["reason"] == "it is waiting for a free slot"
    assert daemon.request("PATCH", f"/tasks/{endless}", {"text": "other"}).status == 409
    session_of(daemon, running).until(chat_phase="running")
    assert "cancelled" in daemon.mj("task", "cancel", endless).stdout
    session_of(daemon, running).until(lifecycle="suspended")
    until(daemon, last, "done")
    assert daemon.mj("respond", asked["session_id"], "Ada").returncode == 0
    until(daemon, asking, "done")


@pytest.mark.slow
def test_the_order_can_be_changed_and_a_checklist_adds_nothing_twice(daemon, project, tmp_path):
    log, checklist = tmp_path / "log", tmp_path / "todo.md"
    items = "".join(f"- [ ] run: echo {name} >> {log}\n" for name in "abc")
    checklist.write_text(items)
    daemon.mj("task", "pause")
    with daemon.events("/tasks/stream") as stream:
        a, b, c = add(daemon, project, "--from", checklist).split()
        assert any(c in frame.data["order"] for frame in stream)
    checklist.write_bytes(
        b"\xef\xbb\xbf" + items.replace("- [", "*  [").replace("\n", " \r\n").encode()
    )
    assert add(daemon, project, "--from", checklist).split() == [a, b, c]
    for arguments in (["move", c, "--before", a], ["pause", b], ["resume"]):
        assert daemon.mj("task", *arguments).returncode == 0
    until(daemon, a, "done")
    assert log.read_text() == "c\na\n"
    assert daemon.mj("task", "remove", b).returncode == 0
    assert daemon.request("GET", f"/tasks/{b}").status == 404


@pytest.mark.slow
def test_bad_input_is_named_and_stops_nothing_else(daemon, project, tmp_path):
    def refusal(*arguments, cwd=project):
        done = daemon.mj("task", *arguments, cwd=cwd)
        assert done.returncode != 0
        return done.stderr

    adding = ("add", "--profile", "scripted", "say: hi")
    assert "there is no task 'nonesuch'" in refusal(*adding, "--after", "nonesuch")
    assert "not a cron line" in refusal(*adding, "--cron", "nightly")
    assert "no branch named 'absent'" in refusal(*adding, "--branch", "absent")
    assert "not in a Git repository" in refusal(*adding, cwd=tmp_path)
    daemon.call("PATCH", "/tasks", {"paused": True})
    lost = add(daemon, gone := make_repository(tmp_path / "gone"), "say: hi")
    one = add(daemon, project, "say: hi")
    other = add(daemon, project, "say: hi", "--after", one)
    assert "cycle" in refusal("edit", one, "--after", other)
    shutil.rmtree(gone)
    daemon.call("PATCH", "/tasks", {"paused": False})
    assert "does not exist" in until(daemon, lost, "failed")["reason"]
    until(daemon, other, "done")


@pytest.mark.slow
def test_a_task_is_started_once_through_a_killed_worker_and_daemon(own, project, tmp_path):
    log, told = tmp_path / "starts", tmp_path / "told"
    own.configure(f'[notify]\ncommand = ["sh", "-c", "echo $MJ_NOTICE_TITLE >> {told}"]\n')
    task_id = add(
        own, project, f"run: echo start >> {log}; touch made; sleep 600", "--then", "land"
    )
    wait_until(log.exists)
    session = session_of(own, get(own, task_id))
    wait_until((session.directory / "made").exists)
    own.kill()
    psutil.Process(int((session.worker_directory / "worker.lock").read_text())).kill()
    own.start()
    until(own, task_id, "done")
    assert log.read_text() == "start\n"
    assert len(own.call("GET", "/sessions")["sessions"]) == 1
    assert (project / "made").exists()
    wait_until(lambda: told.exists() and "The backlog is finished" in told.read_text())


@pytest.mark.slow
def test_runs_that_were_missed_happen_once_and_never_overlap(own, project):
    schedule = add(own, project, "until: never", "--cron", "0 3 1 1 *")

    def miss_three_years():
        own.stop()
        with closing(sqlite3.connect(own.locations.database)) as db, db:
            due = int(time.time() - 3 * 366 * 86400) * 1000
            db.execute("UPDATE tasks SET due_ms = ? WHERE id = ?", (due, schedule))
        own.start()

    def runs():
        return [each for each in own.call("GET", "/tasks")["tasks"] if each.get("schedule_id")]

    miss_three_years()
    wait_until(lambda: [each["state"] for each in runs()] == ["running"])
    assert get(own, schedule)["due_at_ms"] > time.time() * 1000
    miss_three_years()
    assert (len(runs()), get(own, schedule)["reason"]) == (1, "its last run has not ended")


@pytest.mark.slow
def test_a_spare_task_waits_for_a_reading_and_a_timed_one_for_its_time(daemon, project):
    spare = add(daemon, project, "say: hi", "--when", "spare")
    assert get(daemon, spare)["reason"] == "there is no quota reading for the profile 'scripted'"
    limit = {"rateLimitType": "five_hour", "utilization": 0.1, "resetsAt": int(time.time()) + 3600}
    update = {
        "sessionUpdate": "usage_update",
        "used": 1,
        "size": 9,
        "_meta": {"_claude/rateLimit": limit},
    }
    soon = datetime.fromtimestamp(time.time() + 3, UTC).isoformat()
    timed = add(daemon, project, f"updates: {json.dumps([update])}", "--at", soon)
    until(daemon, spare, "done")
    assert get(daemon, timed)["started_at_ms"] >= get(daemon, timed)["due_at_ms"]
