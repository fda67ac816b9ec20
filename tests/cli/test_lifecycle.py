"""Suspending, resuming, moving and forking with `mj`, against a real daemon."""

import json
import shlex

import pytest

from tests.support.commands import fails, ok, spawn
from tests.support.daemon import wait_until
from tests.support.http_client import TIMEOUT
from tests.support.repositories import git
from tests.support.sessions import MESSY_WORK, RemoteSession, scripted_profile, state_of
from tests.support.terminal import Terminal

ACKNOWLEDGED = "--acknowledge-unpublished-work"
A_WHOLE_RUN = """\
mj workspaces create scripts
mj new --workspace scripts --profile codex --target localhost --project-directory . \
    "add a README line"
mj wait --session <id>
mj prompt --session <id> "now add a test"
mj diff --session <id>
mj export --session <id> --kind bundle --out work.bundle
mj suspend --session <id> --acknowledge-unpublished-work
mj transcript --session <id>"""


@pytest.mark.slow
def test_a_whole_run_works_as_printed(machine):
    machine.configure(scripted_profile("codex"))
    printed, session = [], ""
    for line in A_WHOLE_RUN.splitlines():
        words = shlex.split(line.replace("<id>", session))[1:]
        printed.append(ok(machine, *words, cwd=machine.project))
        if words[0] == "new":
            session = printed[-1].strip()
        if words[0] == "prompt":
            # The scripted agent only echoes plain words, so do what they ask for.
            work = "run: echo a line >> README && git commit -qam 'Add a line'"
            ok(machine, "prompt", "--session", session, work)
    assert "+a line" in printed[4]
    git(machine.project, "bundle", "verify", "work.bundle")
    assert "now add a test" in printed[-1]
    assert machine.call("GET", f"/sessions/{session}", local=True)["lifecycle"] == "suspended"


@pytest.mark.slow
def test_suspend_names_its_flag_and_resume_succeeds_whatever_the_last_turn_did(shared, session):
    session.answer(MESSY_WORK)
    assert session.turn("stop: refusal")["outcome"] == "error"
    directory, before = session.directory, state_of(session.directory)
    assert ACKNOWLEDGED in fails(shared, "suspend", "-s", session.id)
    accepted = ok(shared, "suspend", "-s", session.id, ACKNOWLEDGED, "--json")
    assert (json.loads(accepted)["session_id"], directory.exists()) == (session.id, False)
    assert "twin on second" in ok(
        shared, "resume", "-s", session.id, "--profile", "twin", "--target", "second"
    )
    assert state_of(session.directory) == before
    assert "suspend it first" in fails(shared, "resume", "-s", session.id)


@pytest.mark.slow
def test_a_resume_that_fails_after_it_was_accepted_exits_with_1(shared, session):
    ok(shared, "suspend", "-s", session.id)
    result = shared.mj("resume", "-s", session.id, "--profile", "broken", "--json")
    assert (result.returncode, json.loads(result.stdout)["profile_id"]) == (1, "broken")
    assert "the resume failed, and the session is suspended" in result.stderr


@pytest.mark.slow
def test_a_suspend_that_cannot_save_the_work_exits_with_1(shared, session):
    session.answer("run: mkdir .GIT && touch .GIT/x")
    assert "the session is live" in fails(shared, "suspend", "-s", session.id, ACKNOWLEDGED)


@pytest.mark.slow
def test_restart_checkpoint_and_fork(shared, session):
    agent = session.answer("pid")
    session.answer("run: echo kept > file")
    ok(shared, "restart", "-s", session.id)
    assert session.answer("pid") != agent
    assert json.loads(ok(shared, "checkpoint", "-s", session.id, "--json"))["bytes"]
    assert "checkpoint" in ok(shared, "sessions", "-s", session.id)
    printed = ok(shared, "fork", "-s", session.id, "--title", "copy", "run: cat file")
    fork = RemoteSession(shared, printed.strip())
    assert (fork.wait()["final_message"], fork.get()["title"]) == ("kept\n", "copy")


@pytest.mark.slow
def test_move_prepares_asks_and_needs_a_word_on_the_queue(shared, session, tmp_path):
    session.prompt(f"until: {tmp_path}/never")
    session.until_said("waiting")
    queued = session.prompt("say: later", queue=True)
    line = ["move", "-s", session.id, "--target", "second"]
    plan = ok(shared, *line, "--prepare")
    assert all(words in plan for words in ("rebuilt", "turn is cancelled", "1 queued prompt"))
    assert "--queue" in fails(shared, *line)
    for answer, status, target in (("n", 1, "localhost"), ("y", 0, "second")):
        with Terminal(shared.env, shared.home, *line) as terminal:
            terminal.expect("(start, discard): ")
            terminal.type("start\n")
            terminal.expect("Move it?")
            terminal.type(f"{answer}\n")
            assert terminal.exit_status() == status
        assert session.get()["target_id"] == target
    assert session.wait(queued)["final_message"] == "later"
    assert json.loads(ok(shared, "move-sources", "-s", session.id, "--json")) == {"sources": []}


@pytest.mark.slow
def test_ctrl_c_cancels_a_move_and_a_lost_client_does_not(shared, session):
    line = ["move", "-s", session.id, "--profile", "stuck", "--yes"]
    with spawn(shared, *line) as moving:
        wait_until(lambda: session.get()["profile_id"] == "stuck")
        assert moving.stderr.readline().strip()  # Its progress.
        moving.kill()
        moving.wait(TIMEOUT)
    assert session.get()["lifecycle"] == "starting"
    with Terminal(shared.env, shared.home, *line) as terminal:
        terminal.expect("  … ")
        terminal.type("\x03")
        terminal.expect("Cancelled. The session is suspended, with scripted")
        assert terminal.exit_status() == 130
    ok(shared, "resume", "-s", session.id)


@pytest.mark.slow
def test_doctor_shows_each_sessions_space_and_the_command_that_frees_it(shared, session):
    def disk():
        checks = json.loads(shared.mj("doctor", "--json").stdout)
        return {check["id"]: check for check in checks if check["id"].startswith("disk")}

    session.answer("run: head -c 3000000 /dev/urandom > big")
    name = f"disk {session.id[:8]}"
    largest = next(iter(disk().values()))
    assert (largest["id"], "checkout 3." in largest["detail"]) == (name, True)
    ok(shared, *largest["remediation"].split("`")[1].split()[1:], ACKNOWLEDGED)
    suspended = disk()
    assert suspended[name]["detail"].startswith("3.0 MB: archives 3.0 MB (suspended")
    assert "disk history" in suspended
    ok(shared, *suspended[name]["remediation"].split("`")[1].split()[1:])
    assert name not in disk()
