import json
import os
import signal

import pytest

from tests.support import real_agents
from tests.support.workers import Worker, is_running, seed_from, state_of, why

pytestmark = pytest.mark.agents

every_agent = pytest.mark.parametrize("kind", real_agents.KINDS)
claude_and_codex = pytest.mark.parametrize("kind", ["claude", "codex"])

COMPLETED = ("completed", None)
CANCELLED = ("cancelled", "requested_cancellation")
QUESTION = {
    "question": "Which colour?",
    "header": "Colour",
    "options": [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cold"}],
}
NEEDS_PERMISSION = {
    "claude": 'run: python3 -c \'open("made", "w")\'',
    "codex": 'call: exec_command {"cmd": "touch made", "sandbox_permissions": "require_escalated",'
    ' "justification": "May I?"}',
}


@pytest.fixture
def worker(worker, tmp_path, kind):
    """A worker, not started yet, for a real agent with a scripted model."""
    worker.environ = real_agents.base_environment(tmp_path / "user")
    with real_agents.serve_models() as url:
        agent = real_agents.prepare(kind, tmp_path / "user", url)
        worker.launch.update(
            harness=kind,
            command=None,
            executable=agent.executable,
            home=agent.home,
            home_variable=None,
            environment={**agent.environment, "MJ_RETRY_DELAYS_MS": "0"},
            unconstrained=True,
        )
        yield worker
        worker.stop()


def in_background(kind, script):
    if kind == "claude":
        return f"call: Bash {json.dumps({'command': script, 'run_in_background': True})}"
    return f"call: exec_command {json.dumps({'cmd': script, 'yield_time_ms': 300})}"


def until_exists(name):
    return f"while [ ! -e {name} ]; do sleep 0.1; done"


def options_of(link):
    return {option["key"]: option for option in state_of(link).options}


@every_agent
def test_a_real_agent_works_fails_and_outlives_its_worker(worker):
    link = worker.run()
    assert link.turn("say: marmalade")["text"].strip() == "marmalade"
    assert why(link.turn("run: echo hi > made.txt; echo printed$((6 * 7))")) == COMPLETED
    assert "printed42" in json.dumps([each["fields"].get("content") for each in link.found("tool")])
    assert (worker.cwd / "made.txt").read_text() == "hi\n"
    refused = link.turn("fail: 401")
    assert why(refused) == ("failed", "provider_failure")
    assert "retried_as" not in refused

    slow = link.prompt("slow: 60")
    link.wait_for("text", after=refused["n"])
    link.submit("interrupt")
    assert why(link.ending(slow)) == CANCELLED

    first = link.wait_for("agent_ready")
    worker.kill()
    link = worker.run()
    assert "marmalade" in link.turn("recall")["text"]
    assert link.found("agent_ready", resumed=True, native_id=first["native_id"])
    assert not is_running(first["pid"])


# OpenCode spends over a minute on its own retries of each of these.
@pytest.mark.parametrize("kind", ["claude", "codex", "gemini"])
def test_no_provider_error_is_a_success_and_only_passing_ones_are_retried(worker):
    link = worker.run()
    link.submit("brief", text="say: briefed")
    spent = link.turn("fail: 429")
    assert (why(spent), spent.get("retried_as")) == (("failed", "quota_limit"), None)
    for error in ("429 rate", "500", "529"):
        first = link.turn(f"fail: {error}")
        last = link.ending(first["retried_as"])
        assert why(first) == why(last) == ("failed", "provider_failure")
        assert "retried_as" not in last
    assert link.turn("recall")["text"].count("briefed") == 1


@every_agent
def test_settings_outlast_a_clear_and_both_outlast_a_restart(worker):
    link = worker.run()
    link.turn("say: marmalade")
    chosen = {}
    for key in ("model", "effort", "mode"):
        option = options_of(link).get(key, {"choices": []})
        others = [each["value"] for each in option["choices"] if each["value"] != option["current"]]
        if others:
            chosen[key] = others[0]
            assert link.command("set_config", key=key, value=others[0])["outcome"] == "succeeded"
    assert chosen
    assert link.command("set_config", key="model", value="nonsense")["outcome"] == "rejected"
    assert link.command("clear")["outcome"] == "succeeded"
    assert {key: options_of(link)[key]["current"] for key in chosen} == chosen
    link.turn("say: quince")
    worker.kill()
    link = worker.run()
    assert json.loads(link.turn("recall")["text"]) == ["say: quince"]
    assert {key: options_of(link)[key]["current"] for key in chosen} == chosen


@every_agent
def test_a_borrowed_conversation_is_left_as_it_was(worker, archive, tmp_path, kind):
    link = worker.run()
    link.submit("brief", text="say: briefed")
    link.turn("say: marmalade")
    seed = seed_from(link.records)
    seed["state"]["borrowed"] = True
    fork = Worker(archive, tmp_path / "fork")
    fork.environ = worker.environ
    try:
        place = {"directory": str(fork.directory), "cwd": str(fork.cwd), "seed": seed}
        ready = fork.run(**{**worker.launch, **place}).wait_for("agent_ready")
        fork.kill()
        forked = fork.run()
        assert why(forked.turn("run: touch here")) == COMPLETED
        assert (fork.cwd / "here").exists()
        assert ready["resumed"] == ("marmalade" in forked.turn("recall")["text"])
        assert ready["resumed"] == (kind in ("claude", "codex"))
    finally:
        fork.clean_up()
    assert json.loads(link.turn("recall")["text"]) == ["say: briefed", "say: marmalade"]


@claude_and_codex
def test_a_prompt_and_mail_are_steered_into_a_turn(worker):
    link = worker.run()
    host = link.prompt("slow: 60")
    link.wait_for("text")
    steered = link.turn("say: steered")
    assert (why(steered), steered["steered_into"]) == (COMPLETED, host)
    assert link.ending(host)["text"].endswith("steered")

    host = link.prompt(f"run: {until_exists('go')}")
    link.wait_for("tool")
    mail = link.submit("mail", text="say: mailed", wake=True)
    (worker.cwd / "go").touch()
    assert link.wait_for("command_ended", command_id=mail)["outcome"] == "succeeded"
    assert link.found("steering", command_id=mail)
    assert why(link.ending(host)) == COMPLETED
    assert (
        link.ending(link.submit("prompt", text="recall", queue=True))["text"].count("mailed") == 1
    )


@claude_and_codex
def test_background_tasks_are_listed_stopped_and_followed_up(worker, kind):
    link = worker.run()
    assert why(link.turn(in_background(kind, "sleep 600"))) == COMPLETED
    (task,) = link.wait_for("tasks")["tasks"]
    assert (task["command"], state_of(link).tasks_known) == ("sleep 600", True)
    assert link.command("stop_task", task_id=task["id"])["outcome"] == "succeeded"
    link.wait_for("tasks", tasks=[])

    ended = link.turn(in_background(kind, until_exists("go")))
    (worker.cwd / "go").touch()
    link.wait_for("tasks", after=ended["n"], tasks=[])
    if kind == "claude":
        own = link.ending(link.wait_for("turn_started", after=ended["n"])["command_id"])
        assert (why(own), own["text"]) == (COMPLETED, "done")


@pytest.mark.parametrize("kind", ["claude"])
def test_an_own_turn_can_be_interrupted(worker, kind):
    link = worker.run()
    link.turn(in_background(kind, until_exists("go")))
    # The model answers the agent's own turn by this directive too.
    seen = link.cursor
    slow = link.prompt("slow: 60")
    link.wait_for("text", after=seen)
    link.submit("interrupt")
    ended = link.ending(slow)
    (worker.cwd / "go").touch()
    own = link.wait_for("turn_started", after=ended["n"])
    link.wait_for("text", after=own["n"])
    queued = link.prompt("say: mine")
    link.submit("interrupt")
    assert why(link.ending(own["command_id"])) == CANCELLED
    assert link.ending(queued)["text"] == "mine"
    assert not link.found("agent_stopped")


@claude_and_codex
def test_a_form_is_asked_and_answered(worker, kind):
    link = worker.run()
    if kind == "codex":
        link.command("set_config", key="collaboration_mode", value="plan")
        tool, extra = "request_user_input", {"id": "colour"}
    else:
        tool, extra = "AskUserQuestion", {"multiSelect": False}
    prompt = link.prompt(f"call: {tool} {json.dumps({'questions': [{**QUESTION, **extra}]})}")
    request = link.wait_for("asked")["request"]
    field = request["fields"][0]
    assert [option["value"] for option in field["options"]][:2] == ["Red", "Blue"]
    content = {field["id"]: "Blue"}
    link.request("respond", elicitation_id=request["id"], action="accept", content=content)
    assert why(link.ending(prompt)) == COMPLETED


@claude_and_codex
def test_a_cancel_at_once_or_during_a_permission_request_ends_only_its_turn(worker, kind):
    link = worker.run(unconstrained=False)
    link.wait_for("agent_ready")
    first = link.prompt("slow: 60")
    link.submit("interrupt")
    second = link.prompt("say: second")
    assert why(link.ending(first)) == CANCELLED
    assert (why(link.ending(second)), link.ending(second)["text"]) == (COMPLETED, "second")

    asking = link.prompt(NEEDS_PERMISSION[kind])
    cancelled = link.wait_for("asked")
    link.submit("interrupt")
    assert why(link.ending(asking)) == CANCELLED
    assert link.found("answered", elicitation_id=cancelled["request"]["id"], action="cleared")
    assert not (worker.cwd / "made").exists()

    asking = link.prompt(NEEDS_PERMISSION[kind])
    request = link.wait_for("asked", after=cancelled["n"])["request"]
    assert "made" in json.dumps(request)
    link.request("respond", elicitation_id=request["id"], action="accept")
    assert why(link.ending(asking)) == COMPLETED
    assert (worker.cwd / "made").exists()


@claude_and_codex
def test_an_interrupt_frees_a_session_whose_agent_has_frozen(worker):
    worker.launch["environment"]["MJ_AGENT_CANCEL_TIMEOUT_MS"] = "200"
    link = worker.run()
    slow = link.prompt("slow: 60")
    link.wait_for("text")
    os.kill(link.wait_for("agent_ready")["pid"], signal.SIGSTOP)
    link.submit("interrupt")
    assert why(link.ending(slow)) == CANCELLED
    assert link.turn("say: thawed")["text"] == "thawed"
