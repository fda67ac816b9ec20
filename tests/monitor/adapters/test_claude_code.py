import json

import pytest

from mjolnir.model.tokens import Tokens
from mjolnir.monitor.adapters.base import AgentHome, ProcessClaim
from mjolnir.monitor.adapters.claude_code import ClaudeCodeAdapter
from mjolnir.monitor.events import PermissionAsked, Used
from tests.support.claude_lines import assistant, call, notification, prompt, reply, result, system
from tests.support.following import Follower

REFUSAL = "The user doesn't want to proceed with this tool use."


@pytest.fixture
def session(tmp_path):
    return Follower(ClaudeCodeAdapter(), tmp_path, "project/session.jsonl").append(prompt("Fix it"))


def test_a_turn_is_working_until_its_last_word(session):
    thought = assistant({"type": "thinking"}, "tool_use", "msg_1")
    for line in thought, call("Bash", "a"), result("a", is_error=True), reply("So", stop=None):
        assert session.append(line).state == "working"
    assert session.append(reply("Fixed."), system("turn_duration")).state == "ready"
    assert session.metrics["completed_turns"] == 1
    assert (session.reading.cwd, session.reading.git_branch) == ("/work/parser", "main")
    assert session.metrics["agent_version"] == "2.1.200"


@pytest.mark.parametrize("outputs", [(9, 9, 159), (159, 9, 9)])
@pytest.mark.parametrize("request_id", [{"requestId": "req_1"}, {}])
def test_a_response_counts_once_at_its_largest(session, outputs, request_id):
    for output in outputs:
        session.append(reply("x", usage={"input_tokens": 5, "output_tokens": output}, **request_id))
    assert (session.metrics["cum_input_tokens"], session.metrics["cum_output_tokens"]) == (5, 159)
    assert session.metrics["estimated_cost_usd"] == 0.000164


def test_cache_writes_are_split_by_lifetime(session):
    usage = {"cache_creation_input_tokens": 30, "cache_creation": {"ephemeral_1h_input_tokens": 20}}
    session.append(reply("x", usage=usage))
    assert session.reading.spending.tokens == Tokens(cache_write_5m=10, cache_write_1h=20)


def test_reading_usage_alone_finds_the_same_usage(session):
    session.append(call("Bash", "a"), result("a"), reply("x", id="2", isSidechain=True))
    quick = session.adapter.for_usage().read(session.transcript, {}).events
    used = [event for event in session.events if isinstance(event, Used)]
    assert [event for event in quick if isinstance(event, Used)] == used
    assert len(used) == 2


def test_a_locally_made_message_keeps_the_model_and_context(session):
    metrics = session.append(reply("x"), reply("y", model="<synthetic>", usage={})).metrics
    assert (metrics["model_name"], metrics["total_tokens"]) == ("claude-sonnet-4-5", 112)


@pytest.mark.parametrize(
    "line",
    [
        prompt("Caveat", isMeta=True),
        prompt("Summary", isCompactSummary=True),
        prompt("<command-name>/model</command-name>"),
        prompt("<local-command-stdout>ok</local-command-stdout>"),
        prompt("<bash-input>ls</bash-input>"),
        prompt("Finished", origin={"kind": "task-notification"}),
        prompt("A sub-agent's task", isSidechain=True),
        result("never opened"),
        system("away_summary"),
    ],
)
def test_what_is_not_activity(session, line):
    assert session.append(reply("Done."), line).state == "ready"


@pytest.mark.parametrize(
    ("line", "state"),
    [
        (prompt([{"type": "text", "text": "[Request interrupted by user]"}]), "ready"),
        (prompt("[Request interrupted by user for tool use]"), "ready"),
        (result("a", REFUSAL, is_error=True), "ready"),
        (result("a", f"{REFUSAL} Instead, the user said: use rg", is_error=True), "working"),
        (result("a", "Blocked", is_error=True), "working"),
    ],
)
def test_the_transcript_alone_ends_a_permission_prompt(session, line, state):
    assert session.append(call("Bash", "a")).hear(PermissionAsked(by_hook=True)).state == "waiting"
    assert session.append(line).state == state


def test_a_question_tool_shows_its_question(session):
    session.append(call("AskUserQuestion", "a", questions=[{"question": "Tabs or spaces?"}]))
    assert session.state == "waiting"
    assert session.metrics["question_headline"] == "Fix it: Tabs or spaces?"


ANSWER = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}


@pytest.mark.parametrize("error", [{"error": ANSWER}, {"message": f"529 {json.dumps(ANSWER)}"}])
def test_a_retry_is_an_error_until_it_succeeds(session, error):
    session.append(system("api_error", error={"status": 529, **error}, retryInMs=0.5, maxRetries=3))
    assert session.metrics["session_error"] == {
        "phase": "retrying",
        "class": "overloaded_error",
        "message": "Overloaded",
        "http_status": 529,
        "max_attempts": 3,
        "retry_in_ms": 0,
    }
    assert session.append(reply("Done.", isApiErrorMessage=False)).state == "ready"


def test_a_failure_stands_until_the_next_prompt(session):
    session.append(reply("No credit", isApiErrorMessage=True), system("turn_duration"))
    assert session.state == "error"
    assert session.metrics["session_error"]["class"] == "provider"
    assert "session_error" not in session.append(prompt("Again")).metrics


def test_background_agents_hold_their_parent_until_each_has_reported(session):
    for agent in "ab":
        session.append(call("Agent", agent), result(agent, agentId=agent, isAsync=True))
    session.append(system("turn_duration", pendingBackgroundAgentCount=2))
    assert session.append(notification("a"), notification("a")).state == "working"
    assert session.append(notification("b")).state == "ready"
    assert "agent-b" in session.reading.ended_children


@pytest.mark.parametrize("ending", [notification("b1"), call("TaskStop", "c", task_id="b1")])
def test_a_background_process_is_counted_until_it_ends(session, ending):
    session.append(call("Bash", "a"), result("a", backgroundTaskId="b1"))
    assert session.metrics["background_process_count"] == 1
    assert session.append(ending).metrics["background_process_count"] == 0


@pytest.mark.parametrize("first", [1, 2, 7])
def test_tasks_take_the_numbers_that_their_results_give(session, first):
    session.append(
        call("TaskCreate", "a", subject="Read", activeForm="Reading"),
        call("TaskCreate", "b", subject="Write"),
        call("TaskCreate", "c", subject="Refused"),
        result("a", task={"id": str(first)}),
        result("b", task={"id": str(first + 1)}),
        result("c", is_error=True),
        call("TaskUpdate", "d", taskId=str(first), status="completed"),
    )
    assert session.metrics["tasks"] == [
        {
            "id": str(first),
            "subject": "Read",
            "status": "completed",
            "active_form": "Reading",
            "completed_at": 1772359200,
        },
        {"id": str(first + 1), "subject": "Write", "status": "pending"},
    ]


@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("project/one.jsonl", [("one", None)]),
        ("project/one/subagents/agent-a.jsonl", [("agent-a", "one")]),
        ("project/one/subagents/workflows/run/agent-a.jsonl", [("agent-a", "one")]),
        ("project/agent-a.jsonl", [("agent-a", "old")]),
        ("project/one/subagents/workflows/run/journal.jsonl", []),
        ("project/one/subagents/agent-a.meta.json", []),
    ],
)
def test_which_files_are_sessions(tmp_path, name, found):
    path = tmp_path / name
    path.parent.mkdir(parents=True)
    path.write_text('{"sessionId": "old"}\n')
    transcripts = ClaudeCodeAdapter().transcripts_at(str(tmp_path), str(path))
    assert [(each.session_id, each.parent_id) for each in transcripts] == found


def test_only_an_absolute_override_moves_the_home():
    roots = [
        ClaudeCodeAdapter().roots(AgentHome("/me", {"CLAUDE_CONFIG_DIR": at}))
        for at in ("/a/", "a")
    ]
    assert roots == [["/a/projects"], ["/me/.claude/projects"]]


def test_claims_skip_a_half_written_record(tmp_path):
    directory = tmp_path / ".claude/sessions"
    directory.mkdir(parents=True)
    (directory / "1.json").write_text('{"pid": 1, "sessionId": "a", "name": "x"}')
    (directory / "2.json").write_text('{"pid": 2, "sessionId": "b", "kind": "bg"}')
    (directory / "3.json").write_text('{"pid": 3, "sess')
    assert set(ClaudeCodeAdapter().claims(AgentHome(str(tmp_path), {}))) == {
        ProcessClaim(1, "a"),
        ProcessClaim(2, "b", ""),
    }


@pytest.mark.parametrize(
    ("command", "is_session"),
    [
        ("claude", True),
        ("/usr/bin/claude -p update", True),
        ("node /lib/@anthropic-ai/claude-code/cli.js", True),
        ("claude daemon run", False),
        ("claude --bg-spare", False),
        ("vim claude", False),
        ("node", False),
    ],
)
def test_which_processes_are_sessions(command, is_session):
    assert ClaudeCodeAdapter().is_process(command.split()) is is_session
