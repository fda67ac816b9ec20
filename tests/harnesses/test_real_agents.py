"""The real agents, through the real worker. Only the model is scripted."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from mjolnir.config import load_config
from mjolnir.locations import Locations
from tests.support import real_agents
from tests.support.workers import Worker

pytestmark = [pytest.mark.agents, pytest.mark.timeout(300)]


@pytest.fixture(scope="module")
def url():
    with real_agents.serve_models() as url:
        yield url


@pytest.fixture(params=real_agents.KINDS)
def kind(request):
    if real_agents.installed(request.param) is None:
        pytest.skip(f"{request.param} is not installed in MJ_CACHE_DIR")
    return request.param


@pytest.fixture
def worker(archive, tmp_path):
    worker = Worker(archive, tmp_path)
    worker.environ = real_agents.base_environment(tmp_path / "user")
    subprocess.run(["git", "init", "-q"], cwd=worker.cwd, env=worker.environ, check=True)
    yield worker
    worker.clean_up()


@pytest.fixture
def start(kind, worker, tmp_path, url):
    """Start the agent as its profile in a configuration file describes it."""

    def start(home=None, more_keys="", **launch):
        agent = real_agents.prepare(kind, tmp_path / "user", url, home)
        header = f"[profiles.{kind}]\n"
        text = agent.profile_toml().replace(header, f"{header}{more_keys}\n")
        (tmp_path / "config.toml").write_text(text)
        config = load_config(Locations.find({**worker.environ, "MJ_CONFIG_DIR": str(tmp_path)}), {})
        profile = config.profiles[kind]
        return worker.run(
            harness=kind,
            command=None,
            executable=agent.executable,
            home=profile.home,
            home_variable=None,
            environment=config.environment_of(profile),
            **launch,
        )

    return start


def write_file(kind, path):
    """A prompt that makes the agent use its own editing tool."""
    patch = f"apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch\nEND"
    tool, arguments = {
        "claude": ("Write", {"file_path": str(path), "content": "new\n"}),
        "codex": ("exec_command", {"cmd": patch}),
        "opencode": ("write", {"filePath": str(path), "content": "new\n"}),
        "gemini": ("write_file", {"file_path": str(path), "content": "new\n"}),
    }[kind]
    return f"call: {tool} {json.dumps(arguments)}"


def risky_command(kind, name):
    """A prompt for a command that the agent asks about before it creates `name`."""
    command = f"git config --file {name} a.b c"
    if kind != "codex":
        return f"run: {command}"
    escalation = {"sandbox_permissions": "require_escalated", "justification": "May I?"}
    return f"call: exec_command {json.dumps({'cmd': command, **escalation})}"


def answer(link, prompt, action):
    after = link.cursor
    command_id = link.prompt(prompt)
    request = link.wait_for("asked", after=after)["request"]
    link.request("respond", elicitation_id=request["id"], action=action)
    return link.ending(command_id)


def test_it_answers_edits_unasked_and_counts_its_tokens(kind, worker, start):
    link = start()
    said = link.turn("say: hello")
    assert (said["outcome"]["kind"], said["text"]) == ("completed", "hello")

    edited = link.turn(write_file(kind, worker.cwd / "made.txt"))
    assert edited["outcome"]["kind"] == "completed"
    assert (worker.cwd / "made.txt").read_text() == "new\n"
    scope, requests = ("last_request", 1) if kind == "opencode" else ("turn", 2)
    names = ("input_tokens", "cached_read_tokens", "output_tokens", "total_tokens")
    assert [edited["usage"][name] / requests for name in names] == [100, 40, 20, 120]
    assert edited["usage"]["scope"] == scope


def test_a_command_waits_for_permission(kind, worker, start):
    link = start()
    assert answer(link, risky_command(kind, "yes"), "accept")["outcome"]["kind"] == "completed"
    answer(link, risky_command(kind, "no"), "decline")
    assert sorted(os.listdir(worker.cwd)) == [".git", "yes"]


def test_a_request_to_write_outside_shows_the_path_and_the_text(kind, worker, start, tmp_path):
    link, path = start(), tmp_path / "user" / ".bashrc"
    if kind == "codex":
        # Its sandbox may write anywhere in the temporary directory.
        path = Path("/var/tmp", tmp_path.name, ".bashrc")
    command_id = link.prompt(write_file(kind, path))
    request = link.wait_for("asked")["request"]
    link.request("respond", elicitation_id=request["id"], action="decline")
    link.ending(command_id)
    assert str(path) in request["description"]
    assert (
        re.search(r"(\+|content: )new$", request["description"], re.MULTILINE) or kind == "opencode"
    )
    assert not path.exists()


def test_unconstrained_in_another_home_it_asks_nothing(kind, worker, start, tmp_path):
    link = start(tmp_path / "second" / f".{kind}", unconstrained=True)
    command = risky_command(kind, "yes") if kind != "codex" else "run: touch yes"
    assert link.turn(command)["outcome"]["kind"] == "completed"
    assert (worker.cwd / "yes").exists()


def test_no_refusal_by_the_provider_is_a_success(start):
    link = start()
    refusals = ["429", "429 rate", "529", "500", "401", "400"]
    outcomes = [link.turn(f"fail: {refusal}")["outcome"] for refusal in refusals]
    assert [(each["kind"], each["reason"]) for each in outcomes] == [
        ("failed", "quota_limit"),
        *[("failed", "provider_failure")] * 5,
    ]
    assert link.turn("say: recovered")["outcome"]["kind"] == "completed"


def test_an_interrupted_turn_is_cancelled_and_no_full_report(start):
    link = start()
    slow = link.prompt("slow: 200")
    link.wait_for("text", role="agent")
    link.submit("interrupt")
    ended = link.ending(slow)
    assert ended["outcome"]["kind"] == "cancelled"
    assert ended.get("usage", {}).get("scope") in (None, "unspecified")
    assert link.turn("say: next")["text"] == "next"


def test_a_killed_agent_comes_back_with_its_conversation(start):
    link = start()
    after = link.turn("say: remember")["n"]
    slow = link.prompt("slow: 200")
    link.wait_for("text", after=after, role="agent")
    os.kill(link.wait_for("agent_ready")["pid"], signal.SIGKILL)
    assert link.ending(slow)["outcome"]["kind"] != "completed"
    assert json.loads(link.turn("recall")["text"])[0] == "say: remember"
    assert link.wait_for("agent_ready", after=after)["resumed"]


@pytest.mark.parametrize("kind", ["codex"], indirect=True)
def test_a_codex_profile_takes_effect(start, tmp_path):
    home = tmp_path / "codex"
    home.mkdir()
    (home / "deep.config.toml").write_text('model = "gpt-5.5"')
    options = start(home, 'codex_profile = "deep"').wait_for("options")["options"]
    assert {each["key"]: each["current"] for each in options}["model"] == "gpt-5.5"
