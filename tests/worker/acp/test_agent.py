import json
import shutil

import pytest

from tests.support.without_linux import linux_only
from tests.support.workers import SCRIPTED_AGENT, is_running


def why(record):
    outcome = record["outcome"]
    return outcome["kind"], outcome.get("reason")


def requests(link):
    return json.loads(link.turn("requests")["text"])


def test_the_agent_gets_the_launchs_environment_and_no_sign_of_nesting(worker):
    worker.environ.update(CLAUDECODE="1", CLAUDE_CODE_ENTRYPOINT="cli", KEPT="yes")
    link = worker.run(environment={"ADDED": "too"})
    seen = dict(line.split("=", 1) for line in link.turn("run: env")["text"].splitlines())
    assert not {"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT"} & seen.keys()
    assert (seen["KEPT"], seen["ADDED"], seen["MJ_SESSION_ID"]) == ("yes", "too", "session-1")
    assert seen["SCRIPTED_AGENT_HOME"] == str(worker.directory / "home")


def test_the_shell_kind_runs_from_the_archive(worker):
    link = worker.run(harness="shell", command=None, home_variable=None)
    assert link.turn("echo hi")["text"] == "hi\n"
    assert why(link.turn("true")) == ("completed", None)
    assert link.turn("exit 3")["outcome"]["kind"] == "failed"


def test_options_are_published(link):
    options = link.wait_for("options")["options"]
    assert [(each["key"], each["current"]) for each in options] == [
        ("model", "small"),
        ("effort", "low"),
    ]


@pytest.mark.parametrize(
    ("quirk", "method"),
    [("modes", "session/set_mode"), ("mode-option", "session/set_config_option")],
)
def test_the_harnesss_mode_is_set_before_the_first_prompt(worker, quirk, method):
    link = worker.run(f"{quirk}=default+plan+acceptEdits", harness="claude")
    last_method, params = requests(link)[-1]
    assert (last_method, "acceptEdits" in params.values()) == (method, True)
    assert link.wait_for("options")["options"][-1]["current"] == "acceptEdits"


@pytest.mark.parametrize(("quirks", "sent"), [("resume", ["/tmp"]), ("", None)])
def test_extra_roots_go_to_an_agent_that_takes_them(worker, quirks, sent):
    link = worker.run(quirks, extra_roots=["/tmp"])
    assert dict(requests(link))["session/new"].get("additionalDirectories") == sent


@pytest.mark.parametrize(
    ("quirks", "words"),
    [
        ("exit-on=initialize", ["status 127", "initialize", "env: node: not found"]),
        ("refuse=session/new", ["session/new", "Authentication required"]),
    ],
)
def test_a_failed_start_rejects_the_queue_and_the_next_prompt_tries_again(worker, quirks, words):
    link = worker.run(quirks, commands=[{"command_id": "a", "kind": "prompt", "text": "hi"}])
    stopped = link.wait_for("agent_stopped", failed=True)
    assert [word for word in words if word not in stopped["message"]] == []
    rejected = link.ending("a")
    assert why(rejected) == ("rejected", "startup_failed")
    assert rejected["evidence"] == {"kind": "rejected", "message": stopped["message"]}
    assert why(link.turn("say: again")) == ("rejected", "startup_failed")
    assert len(link.found("agent_stopped")) == 2


def test_a_missing_program_is_named_and_used_once_it_is_there(worker, tmp_path):
    program = tmp_path / "agent"
    link = worker.run(command=None, executable=str(program))
    assert str(program) in link.wait_for("agent_stopped", failed=True)["message"]
    program.write_text(f"#!/bin/sh\nexec {' '.join(SCRIPTED_AGENT)}\n")
    program.chmod(0o755)
    assert link.turn("say: found")["text"] == "found"


def test_a_start_that_hangs_fails_at_a_deadline_that_names_the_step(worker):
    # A shell answers at once, however busy the machine is.
    answer = '{"id":1,"result":{"protocolVersion":1}}'
    link = worker.run(
        command=["sh", "-c", f"read line; echo '{answer}'; exec sleep 60"],
        environment={"MJ_AGENT_START_TIMEOUT_MS": "2000"},
    )
    assert "did not answer session/new in 2 s" in link.turn("hi")["outcome"]["message"]
    assert not link.found("agent_ready")


@pytest.mark.parametrize(
    ("quirks", "method"),
    [("", "session/load"), ("null-load", "session/load"), ("resume", "session/resume")],
)
def test_a_dead_agent_fails_its_turn_and_returns_with_its_conversation(worker, quirks, method):
    link = worker.run(quirks)
    link.turn("say: one")
    link.turn("say: two")
    crashed = link.turn("crash")
    assert why(crashed) == ("failed", "runtime_failure")
    assert "status 3" in crashed["outcome"]["message"]
    assert (crashed["evidence"]["kind"], crashed["text"]) == ("interrupted", "about to crash")
    recalled = link.turn("recall")
    assert recalled["text"] == "say: one | say: two | recall"
    assert [each["text"] for each in link.found("text", after=crashed["n"])] == [recalled["text"]]
    assert not link.found("context")
    assert len(link.found("options")) == 1
    assert [name for name, _ in requests(link)] == ["initialize", method]


def test_a_conversation_that_cannot_be_loaded_is_reported_and_closes_the_gate(worker, link):
    link.turn("say: one")
    shutil.rmtree(worker.directory / "home")
    link.turn("crash")
    notice = link.wait_for("notice")
    assert "without the earlier conversation" in notice["text"]
    hold = link.wait_for("accepted", after=notice["n"])["command"]
    assert (hold["kind"], hold["purpose"]) == ("hold", "lifecycle")
    link.command("release", target=hold["command_id"])
    assert link.turn("recall")["text"] == "recall"


def test_an_agent_that_was_never_prompted_starts_anew(worker, link):
    worker.stop()
    link = worker.run()
    assert [name for name, _ in requests(link)] == ["initialize", "session/new"]
    assert not link.found("notice")


def test_an_agent_that_keeps_dying_is_not_restarted_for_ever(worker):
    link = worker.run("short-lived")
    stopped = link.wait_for("agent_stopped", failed=True)
    assert "status 4" in stopped["message"]
    assert link.request("describe")["ordinal"] == stopped["n"]


def test_an_interrupt_frees_the_session_from_an_agent_that_ignores_it(worker):
    link = worker.run(environment={"MJ_AGENT_CANCEL_TIMEOUT_MS": "100"})
    link.turn("say: earlier")
    hung = link.prompt("hang")
    link.wait_for("text", text="working")
    link.submit("interrupt")
    assert why(link.ending(hung)) == ("cancelled", "requested_cancellation")
    assert not is_running(link.wait_for("agent_ready")["pid"])
    assert link.turn("recall")["text"] == "say: earlier | recall"


@pytest.mark.parametrize("quirks", ["answer-twice", "cancel-as-end"])
def test_cancelling_at_once_gives_each_turn_one_outcome_of_its_own(worker, quirks):
    link = worker.run(quirks)
    link.wait_for("agent_ready")
    first = link.prompt("until: never")
    link.submit("interrupt")
    second = link.turn("count: 5 5")
    assert why(link.ending(first)) == ("cancelled", "requested_cancellation")
    assert (why(second), second["text"]) == (("completed", None), "1 2 3 4 5 ")
    assert len(link.found("turn_ended")) == 2


def test_failures_that_look_like_answers_are_not_successes(link):
    silent = link.turn("silent: 429 Too Many Requests")
    assert why(silent) == ("failed", "provider_failure")
    assert "429 Too Many Requests" in silent["outcome"]["message"]
    assert "429" not in link.turn("silent: other")["outcome"]["message"]
    assert why(link.turn("/compact\nsilent: ")) == ("completed", None)
    for prompt in ("stop: max_tokens", "stop: novel", 'reply: {"result": null}'):
        assert why(link.turn(prompt)) == ("failed", "unrecognized_stop_reason")


def test_an_error_carries_a_diagnostic(link):
    error = {"code": 429, "message": "You exceeded your current quota", "data": {"code": "spent"}}
    ended = link.turn(f"reply: {json.dumps({'error': error})}")
    assert why(ended) == ("failed", "quota_limit")
    assert ended["diagnostic"] == {"message": error["message"], "code": "spent", "http_status": 429}
    assert ended["evidence"] == {"kind": "rejected", "message": error["message"]}


def test_the_harness_overrules_a_claimed_success(worker):
    link = worker.run(harness="codex", environment={"MJ_RETRY_DELAYS_MS": "0"})
    broken = {"codex": {"threadStatus": {"type": "systemError"}}}
    updates = [
        {"sessionUpdate": "session_info_update", "_meta": broken},
        {"sessionUpdate": "agent_message_chunk", "content": {"text": "unexpected status 529"}},
    ]
    ended = link.turn(f"updates: {json.dumps(updates)}")
    assert why(ended) == ("failed", "provider_failure")
    assert (ended["evidence"]["kind"], ended["diagnostic"]["http_status"]) == ("completed", 529)
    assert why(link.turn("say: fine")) == ("completed", None)


@linux_only
def test_secrets_are_taken_out_of_errors_and_logs(worker):
    link = worker.run(environment={"GATEWAY": "sk-very-secret"})
    # Escaped, so that the prompts themselves do not hold it.
    error = '{"error": {"message": "bad key \\u0073k-very-secret"}}'
    assert link.turn(f"reply: {error}")["outcome"]["message"] == "bad key [redacted]"
    leak = "run: echo $GATEWAY >/proc/$PPID/fd/1; echo $GATEWAY >/proc/$PPID/fd/2; kill -9 $PPID"
    assert link.turn(leak)["outcome"]["message"].endswith("[redacted]")
    for name in ("journal", "agent.log"):
        assert "sk-very-secret" not in (worker.directory / name).read_text()


@pytest.mark.parametrize(
    ("variable", "prompt"),
    [
        ("MJ_TURN_STALL_TIMEOUT_MS", "until: never"),
        ("MJ_TURN_TOOL_STALL_TIMEOUT_MS", "run: sleep 60"),
    ],
)
def test_a_watchdog_fails_a_silent_turn(worker, variable, prompt):
    link = worker.run(environment={variable: "100", "MJ_AGENT_CANCEL_TIMEOUT_MS": "100"})
    assert why(link.turn(prompt)) == ("failed", "harness_inactive")


def test_the_turn_watchdog_spares_a_running_tool(worker):
    link = worker.run(environment={"MJ_TURN_STALL_TIMEOUT_MS": "1500"})
    assert why(link.turn("run: sleep 2")) == ("completed", None)
