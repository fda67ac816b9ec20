"""Hooks through a real daemon, sent by the commands that it installs."""

import json
import shutil
import socket
import subprocess
import sys

import pytest

from mjolnir.monitor.hooks.payloads import RECEIVERS
from tests.support.consent import Machine, answer
from tests.support.daemon import wait_until

HOOK = "/api/v1/hooks/claudecode"


def transcript(directory, name):
    line = {"type": "user", "cwd": "/nowhere", "message": {"role": "user", "content": "Go"}}
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / f"{name}.jsonl"
    path.write_text(json.dumps(line) + "\n")
    return path


def sessions(daemon):
    groups = daemon.monitor("GET", "/api/v1/sessions").json["groups"]
    return {each["session_id"]: each for group in groups for each in group["agents"]}


def run(command, payload, **options):
    done = subprocess.run(
        command, input=json.dumps(payload).encode(), capture_output=True, **options
    )
    return done.returncode, done.stdout, done.stderr


def test_hooks_count_only_with_consent_and_arrive_through_what_is_installed(shared):
    path = transcript(shared.home / ".claude/projects/p", "one")
    asking = {"hook_event_name": "PermissionRequest", "transcript_path": str(path)}
    answer(shared, "claude-code", "transcripts")
    wait_until(lambda: "one" in sessions(shared), "the session")
    dropped = shared.monitor("POST", HOOK, asking)
    assert (dropped.status, dropped.body, sessions(shared)["one"]["state"]) == (200, b"", "working")

    answer(shared, "claude-code", "hooks", "statusline")
    settings = json.loads((shared.home / ".claude/settings.json").read_text())
    command = settings["hooks"]["PermissionRequest"][0]["hooks"][0]["command"]
    assert run(command, asking, shell=True, env={}) == (0, b"", b"")
    wait_until(lambda: sessions(shared)["one"]["state"] == "waiting", "the prompt")

    status = {**asking, "rate_limits": {"five_hour": {"used_percentage": 16, "resets_at": 2**32}}}
    assert run(settings["statusLine"]["command"], status, shell=True, env={}) == (0, b"", b"")
    quota = wait_until(lambda: sessions(shared)["one"]["metrics"].get("rate_limit"), "the quota")
    assert quota["windows"] == [{"used_percent": 16, "window_minutes": 300, "resets_at": 2**32}]

    stop = {**asking, "hook_event_name": "Stop", "last_assistant_message": "Done."}
    assert shared.mj("hook-post", "claude-code", input=json.dumps(stop)).returncode == 0
    wait_until(lambda: sessions(shared)["one"]["state"] == "ready", "the turn to end")


def test_a_prompt_that_is_escaped_fires_no_hook_and_still_clears(shared):
    answer(shared, "claude-code", "transcripts", "hooks")
    path = transcript(shared.home / ".claude/projects/p", "two")
    wait_until(lambda: "two" in sessions(shared), "the session")
    shared.monitor(
        "POST", HOOK, {"hook_event_name": "PermissionRequest", "transcript_path": str(path)}
    )
    assert sessions(shared)["two"]["state"] == "waiting"
    line = path.read_text().replace("Go", "[Request interrupted by user for tool use]")
    with path.open("a") as file:
        file.write(line)
    wait_until(lambda: sessions(shared)["two"]["state"] == "ready", "the prompt to clear")


def test_a_path_that_is_not_the_agents_is_dropped(shared, tmp_path):
    answer(shared, "claude-code", "transcripts", "hooks")
    for path in (transcript(tmp_path, "outside"), "relative.jsonl", "/a\0b.jsonl"):
        body = {"hook_event_name": "Stop", "transcript_path": str(path)}
        assert shared.monitor("POST", HOOK, body).status == 200
    assert "outside" not in sessions(shared)


@pytest.mark.parametrize("name", RECEIVERS)
def test_a_receiver_takes_only_posts_of_json(shared, name):
    assert shared.monitor("POST", f"/api/v1/hooks/{name}", b"{").status == 400
    assert shared.monitor("GET", f"/api/v1/hooks/{name}").status == 405


@pytest.mark.parametrize(("receiver", "output"), [("codex", b""), ("antigravity", b"{}\n")])
@pytest.mark.parametrize("is_hung", [False, True])
def test_a_hook_succeeds_with_no_daemon_to_answer(tmp_path, monkeypatch, receiver, output, is_hung):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as deaf:
        if is_hung:
            deaf.bind("daemon.sock")
            deaf.listen()
        command = [
            sys.executable,
            "-m",
            "mjolnir",
            "hook-post",
            receiver,
            "--socket",
            "daemon.sock",
        ]
        assert run(command, {"tool_response": "x" * 2**20}) == (0, output, b"")


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_the_pi_extension_posts_its_transcript(tmp_path):
    recorder = tmp_path / "recorder"
    recorder.write_text("#!/bin/sh\ncat > posted")
    recorder.chmod(0o755)
    machine = Machine(tmp_path, python=str(recorder))
    machine.answer("pi", "hooks", True)
    shutil.copy(machine.home / ".pi/agent/extensions/mjolnir.js", tmp_path / "extension.mjs")
    pi = """
        import extend from "./extension.mjs";
        const context = { sessionManager: { getSessionFile: () => "/t" } };
        extend({ on: (name, call) => call({}, context) });
    """
    subprocess.run(["node", "--input-type=module", "-e", pi], cwd=tmp_path, check=True)
    posted = json.loads((tmp_path / "posted").read_text())
    assert posted == {"hook_event_name": "agent_settled", "transcript_path": "/t"}
