"""What every real agent must do under a real daemon. The manual's table of versions rests on it."""

import json
import re
from contextlib import ExitStack

import pytest
import tomlkit

from mjolnir.harnesses import HARNESSES
from tests.sessions.test_real_agents import daemon_with, mj, ssh_host
from tests.support import real_agents
from tests.support.sessions import start_session

pytestmark = [pytest.mark.agents, pytest.mark.timeout(600)]

AGENTS = [
    *(
        pytest.param((kind, False), id=kind)
        for kind in (*real_agents.KINDS, "kimi", "grok", "copilot")
    ),
    pytest.param(("pi", False), id="pi_agent"),
    *(pytest.param((kind, True), id=f"newest-{kind}") for kind in ("claude", "codex")),
]


def asking_to_run(kind, command):
    if kind != "codex":
        return f"run: {command}"
    call = {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "May I?"}
    return f"call: exec_command {json.dumps(call)}"


def answering(session, prompt, action):
    """The turn's result, and how many requests for permission it made."""
    turn, asked = session.prompt(prompt), 0
    while (result := session.wait(turn, return_on_input=True))["outcome"] == "input_required":
        [request] = session.get("/elicitations")
        session.post(f"/elicitations/{request['id']}", action=action)
        asked += 1
    return result, asked


def check_permissions(session, kind):
    for action in ("decline", "accept"):
        prompt = asking_to_run(kind, f'python3 -c \'open("{action}", "w")\'')
        _, asked = answering(session, prompt, action)
        assert (asked, (session.directory / action).exists()) == (1, action == "accept")


def check_cancel(session):
    turn = session.prompt("slow: 60")
    session.until_said("tick")
    mj(session.daemon, "interrupt-turn", "-s", session.id)
    assert session.wait(turn)["outcome"] == "cancelled"


def check_failures(session):
    for prompt in ("fail: 400", "stumble: 400"):
        result, _ = answering(session, prompt, "accept")
        assert (result["outcome"], "Scripted error" in result.get("message", "")) == (
            "error",
            True,
        ), result
    assert session.answer("say: again") == "again"


def check_move(session, kind, model_log):
    mj(session.daemon, "move", "-s", session.id, "--target", "host", "--yes")
    session.answer("run: touch moved")
    assert (session.directory / "moved").exists()
    last = next(each for each in model_log.read_text().splitlines()[::-1] if "touch moved" in each)
    assert "say: marmalade" in last
    if HARNESSES[kind].storage:
        # A summary has the words, and only the agent's own record has the calls.
        calls = re.findall(r'"(?:tool_call_id|tool_use_id|functionResponse|\w+_call_output)"', last)
        assert len(calls) > 1
        assert not any("without the earlier conversation" in each for each in session.texts())


@pytest.mark.parametrize("agent", AGENTS)
def test_turn_permission_cancel_failure_and_move(tmp_path, project, agent):
    kind, is_newest = agent
    with ExitStack() as stack:
        log = tmp_path / "requests.log"
        url = stack.enter_context(real_agents.serve_models(log))
        real = real_agents.prepare(kind, tmp_path / "agent", url)
        profile = {"kind": kind, "home": real.home, "environment": real.environment}
        if is_newest:
            profile["command"] = [real_agents.installed(kind, newest=True)]
        toml = ssh_host(stack, tmp_path) + tomlkit.dumps({"profiles": {"own": profile}})
        daemon = stack.enter_context(daemon_with(tmp_path, toml=toml))
        session = start_session(daemon, project, profile_id="own")
        stack.callback(session.destroy)
        assert session.answer("say: marmalade") == "marmalade"
        check_permissions(session, kind)
        check_cancel(session)
        check_failures(session)
        check_move(session, kind, log)
