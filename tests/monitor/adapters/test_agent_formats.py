"""What is particular to each agent that writes JSON lines."""

import json
import sqlite3
from contextlib import closing

import pytest

from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.adapters.antigravity import pick
from mjolnir.monitor.adapters.base import AgentHome, ProcessClaim
from tests.support.agent_homes import Session, append, transcripts
from tests.support.following import as_lines
from tests.support.transcripts import (
    TURNS,
    chat_call,
    copilot,
    copilot_totals,
    gemini,
    junie,
    kiro,
    muse,
    pi,
    step,
    text,
)


@pytest.fixture
def after_a_turn(tmp_path):
    def follow(agent):
        session_id, path, records = TURNS[agent]
        session = Session(agent, tmp_path, session_id, path)
        session.write(*records)
        return session

    return follow


def test_pi_keeps_its_own_cost_and_a_fork_adds_no_response(after_a_turn, tmp_path):
    parent = after_a_turn("pi")
    fork = Session("pi", tmp_path, "t_f", parent.path.with_name("t_f.jsonl"))
    fork.write({"type": "session", "parentSession": str(parent.path)}, *TURNS["pi"][2][1:])
    assert parent["estimated_cost_usd"] == 0.5
    assert (fork.transcript().parent_id, fork.responses) == ("t_s", parent.responses)


def test_a_failure_of_pi_stands_until_its_retry_succeeds(after_a_turn):
    session = after_a_turn("pi")
    assert session.write(pi("bashExecution")) == "ready"
    failure = pi("assistant", stopReason="error", errorMessage="Overloaded")
    assert session.write(pi("user"), failure, failure) == "error"
    assert session["session_error"] == {"phase": "terminal", "message": "Overloaded"}
    assert session.write(pi("assistant", text("Done."), stopReason="stop")) == "ready"
    assert session.write(pi("user"), pi("assistant", stopReason="aborted")) == "ready"
    assert session["last_was_user_interrupt"]


def test_kiro_takes_its_facts_from_the_sidecar_and_tasks_from_its_tool(after_a_turn):
    session = after_a_turn("kiro-cli")
    info = {"model_id": "auto", "context_window_tokens": 200_000}
    state = {"rts_model_state": {"model_info": info, "context_usage_percentage": 2.5}}
    session.path.with_suffix(".json").write_text(json.dumps({"cwd": "/w", "session_state": state}))
    orders = (
        {"command": "create", "tasks": [{"task_description": name} for name in "abc"]},
        {"command": "complete", "completed_task_ids": ["1"]},
        {"command": "remove", "remove_task_ids": ["3"]},
    )
    session.write(
        *(kiro("AssistantMessage", toolUse={"name": "todo_list", "input": o}) for o in orders)
    )
    assert (session.reading.cwd, session["model_name"], session["total_tokens"]) == (
        "/w",
        "auto",
        5000,
    )
    assert session.tasks == [("a", "completed"), ("b", "pending")]


def test_a_message_that_gemini_writes_again_adds_only_its_growth(after_a_turn):
    session = after_a_turn("gemini-cli")
    todos = [{"description": "a", "status": "cancelled"}, {"description": "b", "status": "pending"}]
    call = {"id": "t", "name": "write_todos", "args": {"todos": todos}, "status": "success"}
    tokens = {"input": 100, "output": 25, "cached": 40, "thoughts": 9}
    assert (
        session.write(gemini("gemini", "", id="m2", tokens=tokens, toolCalls=[call])) == "working"
    )
    assert (session.tokens, session.tasks) == ((60, 25, 40, 0), [("b", "pending")])


def test_gemini_is_woken_by_no_bookkeeping_and_keeps_its_error(after_a_turn):
    session = after_a_turn("gemini-cli")
    assert session.write(gemini("user", "I ran the following shell command: ls")) == "ready"
    assert (
        session.write(*TURNS["gemini-cli"][2][:3], gemini("info", "Request cancelled.")) == "ready"
    )
    assert session.write(gemini("user", [{"functionResponse": {"id": "c"}}])) == "ready"
    assert session.write(gemini("error", "Quota"), gemini("info", "This request failed")) == "error"


def test_a_request_that_gemini_takes_back_ends_the_turn(after_a_turn):
    session = after_a_turn("gemini-cli")
    assert session.write(gemini("user", "Again", id="u"), {"$rewindTo": "u"}) == "ready"
    assert session["completed_turns"] == 1


def antigravity_log(name):
    return TURNS["antigravity"][1].replace("/s/", f"/{name}/")


def test_antigravity_prefers_its_store_and_history_to_what_the_log_implies(after_a_turn, tmp_path):
    session = after_a_turn("antigravity")
    change = "</USER_REQUEST> `Model Selection` from None to Gemini 3.1 Pro (High). No need"
    session.write(step("USER_INPUT", change), step("CHECKPOINT", source="SYSTEM"))
    assert (session.reading.cwd, session["model_name"]) == ("/work", "Gemini 3.1 Pro")
    base = tmp_path / ".gemini/antigravity-cli"
    append(base / "history.jsonl", as_lines({"conversationId": "s", "workspace": "/project"}))
    (base / "conversations").mkdir()
    with closing(sqlite3.connect(base / "conversations/s.db")) as store, store:
        store.execute("CREATE TABLE gen_metadata (idx INTEGER PRIMARY KEY, data)")
        latest = b"\x0a\x0c" + b"\x22\x03\x28\xac\x02" + b"\x9a\x01\x04beta"
        store.executemany("INSERT INTO gen_metadata VALUES (?, ?)", [(0, b""), (1, latest)])
    session.read()
    assert (session.reading.cwd, session["model_name"]) == ("/project", "beta")
    assert session["total_tokens"] == 300


@pytest.mark.parametrize("data", [b"\x0a\x05\x08", b"\xff" * 40, b"\x0f", "text", None])
def test_a_malformed_protocol_buffer_has_no_fields(data):
    assert pick(data, 1, 1) is None


@pytest.mark.parametrize(
    ("agent", "child", "parent_says"),
    [
        ("gemini-cli", ".gemini/tmp/work/chats/0123abcd-ffff/kid.jsonl", {}),
        ("mistral-vibe", ".vibe/logs/session/s/agents/kid/messages.jsonl", {}),
        ("muse", ".local/share/muse/sessions/2026/03/01/s/subagent/kid/session.jsonl", {}),
        ("antigravity", antigravity_log("kid"), step("INVOKE_SUBAGENT", "Started kid")),
    ],
)
def test_a_sub_agent_is_linked_to_its_parent(agent, child, parent_says, after_a_turn, tmp_path):
    parent = after_a_turn(agent)
    parent.write(parent_says)
    append(tmp_path / child, as_lines(step("SEND_MESSAGE", f"To {parent.session_id}")))
    links = {name: each.parent_id for name, each in transcripts(agent, tmp_path).items()}
    assert links == {parent.session_id: None, "kid": parent.session_id}


def test_vibe_counts_its_totals_once_though_the_transcript_is_rewritten(after_a_turn):
    session = after_a_turn("mistral-vibe")
    config = {"active_model": "a", "models": [{"alias": "a", "auto_compact_threshold": 1000}]}
    for prompt in (100, 300):
        stats = {"session_prompt_tokens": prompt, "session_completion_tokens": 20}
        meta = {"config": config, "stats": stats | {"session_cached_tokens": 40}}
        session.path.with_name("meta.json").write_text(json.dumps(meta))
        assert session.write({"role": "user", "injected": True}) == "ready"
    session.path.write_bytes(b"")
    todo = chat_call("t", "todo", todos=[{"content": "a", "status": "in_progress"}])
    session.write({"role": "assistant", "tool_calls": [todo]})
    assert (session.tokens, len(session.responses)) == ((260, 20, 40, 0), 1)
    assert (session["context_window"], session.tasks) == (1000, [("a", "in_progress")])


@pytest.mark.parametrize(
    ("settings", "root"),
    [
        ("\ufeff[session_logging]\r\nsave_dir = '~/logs'\r\n", "logs"),
        ("[session_logging]\nsave_dir = 'relative'", ".vibe/logs/session"),
        ("[session_logging", ".vibe/logs/session"),
    ],
)
def test_vibes_settings_can_move_its_sessions(settings, root, tmp_path):
    append(tmp_path / ".vibe/config.toml", settings.encode())
    assert ADAPTERS["mistral-vibe"].roots(AgentHome(str(tmp_path), {})) == [str(tmp_path / root)]


@pytest.mark.parametrize("totals", [copilot_totals(150, 25, 50, 7), copilot_totals(50, 5, 10, 7)])
def test_copilot_counts_the_same_whether_or_not_a_resume_resets_its_totals(totals, after_a_turn):
    session = after_a_turn("copilot")
    reply = copilot("assistant.message", outputTokens=5)
    session.write(
        copilot("session.resume"), copilot("session.model_change", newModel="auto"), reply
    )
    session.write(totals, totals)
    assert (session.tokens, session["model_name"]) == ((93, 25, 50, 7), "alpha")


def test_a_sub_agent_of_copilot_spends_but_does_not_speak_for_it(after_a_turn):
    session = after_a_turn("copilot")
    reply = copilot("assistant.message", content="Mine?", model="small", outputTokens=5)
    started = copilot("subagent.started", toolCallId="k")
    assert session.write(started, {**reply, "agentId": "k"}) == "working"
    assert (session["open_subagents"], session["model_name"], session.tokens[1]) == (1, "alpha", 25)
    assert session.write(copilot("subagent.failed", toolCallId="k")) == "ready"


def test_copilot_waits_for_permission_and_fails_but_ignores_the_persons_commands(after_a_turn):
    session = after_a_turn("copilot")
    own = copilot("tool.execution_start", toolCallId="u", isUserRequested=True)
    assert session.write(own, copilot("tool.execution_complete", toolCallId="u")) == "ready"
    session.write(copilot("user.message"))
    assert session.write(copilot("permission.requested", requestId="r")) == "waiting"
    assert session.write(copilot("permission.completed", requestId="r")) == "working"
    assert session.write(copilot("session.compaction_complete")) == "working"
    error = copilot("session.error", errorType="quota", message="Spent", statusCode=402)
    assert session.write(error, copilot("assistant.turn_end")) == "error"
    assert session["session_error"]["http_status"] == 402


def approval(kind, **event):
    return muse(kind, "approval", pending_action_id="a", **event)


def test_muse_waits_only_once_its_reviewer_has_not_approved(after_a_turn):
    session = after_a_turn("muse")
    reviewed = approval("requested", presentation_phase="automated_reviewing")
    assert session.write(muse("started"), reviewed) == "working"
    assert session.write(approval("automated_review_completed", status="escalated")) == "waiting"
    frame = {
        "retained_frame": "x",
        "children": [{"record_json": json.dumps(approval("decision_applied"))}],
    }
    assert session.write(frame) == "working"


def test_muse_ignores_another_stream_and_classes_its_failure(after_a_turn):
    session = after_a_turn("muse")
    assert session.write(muse("started", stream="kid")) == "ready"
    retry = muse("status", "task", details={"phase": "retry_scheduled"})
    assert session.write(muse("started"), retry) == "error"
    fatal = muse("run_fatal_error_classified", error_class="config_error")
    session.write(fatal, muse("terminal", terminal="failed", reason="No model"))
    error = {"phase": "terminal", "class": "config_error", "message": "No model"}
    assert session["session_error"] == error


def test_a_muse_sub_agent_and_its_twin_are_one_session(tmp_path):
    month = tmp_path / ".local/share/muse/sessions/2026/03"
    child = Session("muse", tmp_path, "kid", month / "01/s/subagent/kid/session.jsonl")
    child.write(muse("started"))
    append(month / "02/kid/session.jsonl", as_lines(muse("terminal"), approval("requested")))
    assert (child.read(), child.transcript().parent_id) == ("waiting", "s")
    append(month / "02/kid/session.jsonl", as_lines(approval("decision_applied")))
    assert child.read() == "working"


def test_junie_ignores_replayed_blocks_and_side_models(after_a_turn):
    session = after_a_turn("junie")
    side = junie(
        "LlmResponseMetadataEvent", modelUsage=[{"model": "s", "inputTokens": 1, "cost": 2}]
    )
    assert session.write(TURNS["junie"][2][3], side) == "ready"
    assert (session["model_name"], session["estimated_cost_usd"]) == ("alpha", 2.00012)
    session.write({"kind": "UserPromptEvent"})
    assert session.write(junie("AskRequestUpdatedEvent", "INPUT_REQUIRED")) == "waiting"
    assert session.write(junie("AgentThoughtBlockUpdatedEvent")) == "working"
    failure = junie("AgentFailureEvent", message="No credit", errorCode="Payment")
    assert (
        session.write(failure, {"kind": "AgentTaskFailedEvent"}, {"kind": "TaskState"}) == "error"
    )
    assert session["session_error"]["message"] == "No credit"


def test_junie_names_its_processes_and_its_tasks_are_no_sessions(after_a_turn, tmp_path):
    session = after_a_turn("junie")
    append(session.path.with_name("task-1") / "events.jsonl", b"{}\n")
    append(tmp_path / ".junie/processes/41-session-s-9f.json", b"{")
    assert list(transcripts("junie", tmp_path)) == ["session-s"]
    assert list(ADAPTERS["junie"].claims(AgentHome(str(tmp_path), {}))) == [
        ProcessClaim(41, "session-s")
    ]
