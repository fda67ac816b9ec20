"""The commands that scripts use, against a real daemon."""

import json
import shlex
import signal
import subprocess

import pytest

from tests.support.commands import ok, spawn
from tests.support.daemon import wait_until
from tests.support.http_client import TIMEOUT
from tests.support.terminal import Terminal


def new(daemon, *arguments):
    line = ["new", "--workspace", "main", "--profile", "scripted", "--target", "localhost"]
    return ok(daemon, *line, "--project-directory", ".", *arguments, cwd=daemon.project).strip()


@pytest.fixture(scope="module")
def session(daemon):
    return new(daemon, "--title", "shared \x1b]0;title\x07")


@pytest.mark.slow
def test_a_session_is_prompted_read_and_destroyed(daemon):
    session = new(daemon, r"run: printf 'caf\351\r\n\033[2J' > odd; echo one")
    assert ok(daemon, "wait", "--session", session) == "one\n"
    assert ok(daemon, "prompt", "--session", session[:6], "-", input="say: two") == "two\n"
    transcript = ok(daemon, "transcript", "--session", session)
    assert [line.split()[1] for line in transcript.splitlines() if line[:1] == "["] == [
        *("user", "agent") * 2
    ]
    assert "[completed]" in ok(daemon, "transcript", "--session", session, "--role", "tool")
    replies = ok(daemon, "transcript", "--session", session, "--role", "agent", "--json")
    assert [item["text"] for item in json.loads(replies)["items"]] == ["one\n", "two"]

    with spawn(daemon, "diff", "--session", session) as piped:
        patch = piped.stdout.read()
    assert patch == daemon.request("GET", f"/sessions/{session}/diff").body
    assert b"caf\xe9\r\n+\x1b[2J" in patch
    with Terminal(daemon.env, daemon.home, "diff", "--session", session) as terminal:
        assert terminal.exit_status() == 0
    assert "+\\x1b[2J" in terminal.text

    assert session[:8] in ok(daemon, "sessions")
    assert "end_turn" in ok(daemon, "sessions", "--session", session)
    ok(daemon, "destroy", "--session", session)
    assert daemon.request("GET", f"/sessions/{session}").status == 404


def test_lists_name_what_there_is(daemon):
    workspace = ok(daemon, "workspaces", "create", "MAIN").strip()
    assert ok(daemon, "workspaces", "list").splitlines()[1].startswith(workspace)
    assert (
        ok(daemon, "options", "--json").encode() == daemon.request("GET", "/options").body + b"\n"
    )
    assert "scripted" in ok(daemon, "options")
    assert "Main" in daemon.mj("--workspace", "absent", "sessions").stderr


def test_text_carries_no_escape_to_a_terminal(daemon, session):
    for line in (
        ["prompt", "--session", session, r"say: \u001b]0;title\u0007\u009b"],
        ["wait", "--session", session, "--json"],
        ["transcript", "--session", session],
        ["sessions"],
    ):
        with Terminal(daemon.env, daemon.home, *line) as terminal:
            assert terminal.exit_status() == 0
        assert b"0;title" in terminal.raw
        assert not any(each in terminal.raw for each in (b"\x1b]", b"\x07", b"\xc2\x9b"))


def test_a_repeated_command_id_runs_once(daemon, session):
    line = ["prompt", "--session", session, "--command-id", "once", "--json", "say: hi"]
    assert len({json.loads(ok(daemon, *line))["turn_id"] for _ in range(2)}) == 1


def test_a_turn_times_out_and_its_queue_is_cleared_and_it_is_interrupted(daemon, session):
    result = daemon.mj("prompt", "-s", session, "--timeout", "1", "--json", "count: 9999 100")
    assert (result.returncode, json.loads(result.stdout)["outcome"]) == (1, "timeout")
    with spawn(daemon, "prompt", "-s", session, "--queue", "say: never") as queued:
        wait_until(lambda: daemon.call("GET", f"/sessions/{session}")["queued_prompts"])
        ok(daemon, "clear-queue", "-s", session)
        assert queued.wait(TIMEOUT) == 1
    ok(daemon, "interrupt-turn", "-s", session)
    turn = json.loads(result.stdout)["requested_turn_id"]
    assert "cancelled" in daemon.mj("wait", "-s", session, "--turn", turn).stderr


def test_the_command_that_is_offered_for_a_question_answers_it(daemon, session):
    asked = daemon.mj("prompt", "--session", session, "--return-on-input", "permit")
    assert (asked.returncode, "delete the build folder" in asked.stderr) == (0, True)
    deny = ok(daemon, "elicitations", "--session", session).splitlines()[-1]
    ok(daemon, *shlex.split(deny)[1:])
    assert ok(daemon, "wait", "--session", session) == "deny\n"


def test_a_prompt_too_large_for_the_daemon_gets_its_refusal(daemon, session):
    result = daemon.mj("prompt", "--session", session, "-", input="x" * 15 * 2**20)
    assert result.returncode == 1
    assert "Reconnecting" not in result.stderr
    assert "bytes" in result.stderr


def test_events_end_quietly_on_ctrl_c_and_on_a_closed_pipe(daemon, session):
    ok(daemon, "prompt", "--session", session, "say: hi")
    line = ["events", "--session", session[:8], "--after-seq", "0"]
    with Terminal(daemon.env, daemon.home, "--workspace", "main", *line) as terminal:
        terminal.expect("turn_ended")
        terminal.type("\x03")
        assert terminal.exit_status() == 0
    assert json.loads(terminal.text.splitlines()[0])["session_id"] == session
    with spawn(daemon, *line) as piped:
        piped.stdout.close()
        ok(daemon, "prompt", "--session", session, "say: more")
        assert piped.stderr.read() == b""


def test_completion_offers_sessions_and_profiles(daemon, session):
    script = """eval "$(mj completion bash)"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _mj_completion mj; echo "${COMPREPLY[@]}" """
    for words, offer in [
        (["wait", "--session", session[:6]], session),
        (["run", "--profile", "scr"], "scripted"),
        (["interr"], "interrupt-turn"),
    ]:
        command = ["bash", "-c", script, "bash", "mj", *words]
        assert subprocess.check_output(command, env=daemon.env, text=True) == offer + "\n"


@pytest.mark.slow
def test_a_prompt_outlives_the_daemon_and_runs_once(machine):
    machine.start().call("POST", "/workspaces", {"name": "main"})
    session, gate = new(machine), machine.root / "gate"
    log = machine.root / "ran"
    task = f"run: echo ran >> {log}; until [ -e {gate} ]; do sleep 0.05; done; cat {log}"
    with spawn(machine, "prompt", "--session", session, task) as prompt:
        try:
            wait_until(log.exists)
            machine.kill()
            assert b"Reconnecting" in prompt.stderr.readline()
            machine.start()
            gate.touch()
            assert (prompt.stdout.read(), prompt.wait(TIMEOUT)) == (b"ran\n", 0)
        finally:
            prompt.send_signal(signal.SIGKILL)
