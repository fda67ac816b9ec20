"""`mj run` and `mj attach`, against a real daemon."""

import re
import shlex
import subprocess

import pytest

from tests.support.sessions import scripted_profile
from tests.support.terminal import Terminal


def at_terminal(daemon, *arguments):
    return Terminal(daemon.env, daemon.project, *arguments)


def session_in(text):
    return re.search(r"Session (\w{8})", text)[1]


def test_the_first_run_needs_nothing_and_its_last_words_can_be_typed(machine):
    (machine.project / "draft").write_text("not committed")
    result = machine.mj("run", "run: echo more >> README; echo done", cwd=machine.project)
    assert result.returncode == 0, result.stderr
    assert "ncommitted" in result.stderr
    for words in ("✓ echo more >> README", "\ndone\n", "✓ Finished", "README |", "1 insertion"):
        assert words in result.stdout
    assert (machine.project / "README").read_text() == "hello\n"
    assert "default" in machine.mj("workspaces", "list").stdout

    [apply] = [line for line in result.stdout.splitlines() if "mj apply" in line]
    subprocess.run(apply, shell=True, cwd=machine.project, env=machine.env, check=True)
    assert (machine.project / "README").read_text() == "hello\nmore\n"

    again = machine.mj("run", "--session", session_in(result.stderr), "recall")
    assert again.stdout.startswith("> recall\n\nrun: echo more >> README; echo done | recall\n")

    [suspend] = [line for line in again.stdout.splitlines() if "mj suspend" in line]
    subprocess.run(suspend, shell=True, env=machine.env, check=True)
    assert "suspended" in machine.mj("sessions").stdout


@pytest.mark.slow
def test_dirty_brings_uncommitted_changes_and_in_place_makes_no_clone(machine):
    (machine.project / "draft").write_text("not committed")
    dirty = machine.mj("run", "--dirty", "run: cat draft; rm draft", cwd=machine.project)
    assert ("\nnot committed" in dirty.stdout, "not copied" in dirty.stderr) == (True, False)
    in_place = machine.mj("run", "--in-place", "run: mv draft final", cwd=machine.project)
    assert (machine.project / "final").read_text() == "not committed"
    assert "mj apply" not in in_place.stdout


@pytest.mark.slow
def test_the_shell_is_used_only_when_asked_for(machine):
    machine.configure('[profiles.scripted]\nkind = "shell"')
    refused = machine.mj("run", "touch made", cwd=machine.project)
    assert (refused.returncode, "--profile shell" in refused.stderr) == (1, True)
    assert machine.call("GET", "/sessions", local=True)["sessions"] == []
    failed = machine.mj("run", "--profile", "shell", "echo $((6*7)); exit 3", cwd=machine.project)
    assert (failed.returncode, "status 3" in failed.stderr) == (1, True)
    assert "\n42\n" in failed.stdout
    assert "✗ Failed" in failed.stdout


def test_an_agent_that_cannot_start_is_a_failure_with_its_reason(machine):
    command = '["sh", "-c", "echo no licence >&2; exit 127"]'
    machine.configure(f'[profiles.scripted]\nkind = "acp"\ncommand = {command}')
    result = machine.mj("run", "hello", cwd=machine.project)
    assert (result.returncode, "no licence" in result.stderr) == (1, True)
    assert "mj daemon restart" in result.stdout


@pytest.mark.slow
def test_only_a_refused_login_is_answered_with_how_to_sign_in(machine):
    machine.configure(scripted_profile("scripted", kind="kimi"))
    for message, is_login in [("Authentication required", True), ("No such model", False)]:
        task = f'reply: {{"error": {{"code": -32603, "message": "{message}"}}}}'
        result = machine.mj("run", task, cwd=machine.project)
        assert result.returncode == 1
        assert ("mj login --profile scripted" in result.stdout) == is_login


def test_a_permission_is_never_granted_by_a_bare_enter(daemon):
    with at_terminal(daemon, "run", "permit") as terminal:
        terminal.expect("Allow this?")
        terminal.expect("y/n]: ")
        terminal.type("\n")
        terminal.expect("needs an answer")
        terminal.type("n\n")
        terminal.expect("\ndeny\n")
        assert terminal.exit_status() == 0


def test_a_question_with_no_terminal_is_left_for_attach(daemon):
    result = daemon.mj("run", "ask", cwd=daemon.project)
    assert "mj respond " in result.stderr
    assert "Finished" not in result.stdout
    [attach] = [line for line in result.stderr.splitlines() if "mj attach" in line]
    with at_terminal(daemon, *shlex.split(attach, comments=True)[1:]) as terminal:
        terminal.expect("Who?")
        terminal.expect("name: ")
        terminal.type("Zoë\n")
        terminal.expect("hello Zoë")
        assert terminal.exit_status() == 0


def test_a_question_that_is_settled_elsewhere_stops_being_asked(daemon):
    with at_terminal(daemon, "run", "permit") as terminal:
        terminal.expect("y/n]: ")
        daemon.mj("interrupt-turn", "--session", session_in(terminal.text))
        terminal.expect("no longer open")
        terminal.expect("Cancelled")
        assert terminal.exit_status() == 1


def test_ctrl_c_leaves_the_turn_running_and_attach_shows_all_of_it(daemon, tmp_path):
    gate = tmp_path / "gate"
    task = f"run: until [ -e {gate} ]; do sleep 0.05; done; echo opened"
    with at_terminal(daemon, "run", task) as terminal:
        terminal.expect("… until")
        terminal.type("\x03")
        assert terminal.exit_status() == 130
    session = session_in(terminal.text)
    assert f"mj attach {session}" in terminal.text
    assert "Traceback" not in terminal.text
    with at_terminal(daemon, "attach") as terminal:
        terminal.expect(f"Session {session}")
        terminal.expect("… until")
        gate.touch()
        terminal.expect("opened\n")
        assert terminal.exit_status() == 0
    assert "\nopened\n" in daemon.mj("attach", session).stdout


@pytest.mark.slow
def test_each_chunk_is_shown_once_across_a_killed_daemon(machine):
    with at_terminal(machine.start(), "run", "count: 100 30") as terminal:
        terminal.expect("1 2 3 ")
        machine.kill()
        terminal.expect("Reconnecting")
        machine.start()
        assert terminal.exit_status() == 0
    reply = terminal.text.partition("count: 100 30")[2].partition("Finished")[0]
    numbers = re.findall(r"\d+", re.sub(r"Reconnecting.*", "", reply))
    assert numbers == [str(number) for number in range(1, 101)]
