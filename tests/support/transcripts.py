"""Records as each line-writing agent shapes them, and one whole turn of each."""

import json

AT = "2026-03-01T10:00:00Z"


def pi(role, *content, id="e1", **more):
    message = {"role": role, "content": list(content), **more}
    return {"type": "message", "id": id, "timestamp": AT, "message": message}


def text(words):
    return {"type": "text", "text": words}


def kiro(kind, **blocks):
    content = [{"kind": name, "data": data} for name, data in blocks.items()]
    return {"version": "v1", "kind": kind, "data": {"content": content}}


def gemini(kind, content, id="m1", **more):
    return {"id": id, "timestamp": AT, "type": kind, "content": content, **more}


def step(kind, content="", source="MODEL", **more):
    return {"source": source, "type": kind, "created_at": AT, "content": content, **more}


def chat_call(id, name, **arguments):
    return {"id": id, "function": {"name": name, "arguments": json.dumps(arguments)}}


def copilot(kind, **data):
    return {"type": kind, "timestamp": AT, "data": data}


def copilot_totals(input, output, read=0, written=0):
    usage = {"inputTokens": input, "outputTokens": output}
    usage |= {"cacheReadTokens": read, "cacheWriteTokens": written}
    return copilot("session.shutdown", modelMetrics={"alpha": {"usage": usage}})


def muse(kind, envelope="run", stream="s", **event):
    return {
        "stream": {"kind": "session", "id": stream},
        "recorded_at": 1_772_359_200_000_000,
        "payload_type": "runtime.session",
        "payload": {"kind": envelope, "event": {"kind": kind, **event}},
    }


def junie(kind, state="IN_PROGRESS", **event):
    event = {"state": state, "agentEvent": {"kind": kind, **event}}
    return {"kind": "SessionA2uxEvent", "timestampMs": 1_772_359_200_000, "event": event}


def dsh(kind, **data):
    return {"type": kind, "time": 1_772_359_200_000, "data": data}


ASKED, ANSWER = "Tidy 한🙂", "Tidied."
_PI_USAGE = {"input": 60, "output": 20, "cacheRead": 40, "cost": {"total": 0.5}}
_MUSE_USAGE = {"input_tokens": 100, "output_tokens": 20, "cache_read_tokens": 40}
_JUNIE_USAGE = {"model": "alpha", "inputTokens": 60, "outputTokens": 20, "cacheInputTokens": 40}
_CONTEXT = "<session_context>\n- **Workspace Directories:**\n  - /work\n"

# By agent: the session's id, its path, and a turn with one tool call, which spends 60, 20 and 40.
TURNS = {
    "pi": (
        "t_s",
        ".pi/agent/sessions/--work--/t_s.jsonl",
        [
            {"type": "session", "cwd": "/work", "timestamp": AT},
            pi("user", text(ASKED)),
            pi("assistant", {"type": "toolCall", "id": "c", "name": "bash"}, stopReason="toolUse"),
            pi("toolResult", toolCallId="c"),
            pi("assistant", text(ANSWER), model="alpha", usage=_PI_USAGE, stopReason="stop"),
        ],
    ),
    "kiro-cli": (
        "s",
        ".kiro/sessions/cli/s.jsonl",
        [
            kiro("Prompt", text=ASKED),
            kiro("AssistantMessage", text="", toolUse={"toolUseId": "c", "name": "shell"}),
            kiro("ToolResults", toolResult={"toolUseId": "c"}),
            kiro("AssistantMessage", text=ANSWER),
        ],
    ),
    "gemini-cli": (
        "session-t-0123abcd",
        ".gemini/tmp/work/chats/session-t-0123abcd.jsonl",
        [
            {"$set": {"messages": [gemini("user", [{"text": _CONTEXT}])]}},
            gemini("user", [{"text": ASKED}]),
            gemini("gemini", "", toolCalls=[{"id": "c", "name": "glob", "status": "executing"}]),
            gemini("user", [{"functionResponse": {"id": "c"}}]),
            gemini(
                "gemini",
                ANSWER,
                id="m2",
                model="alpha",
                tokens={"input": 100, "output": 20, "cached": 40, "total": 120},
            ),
        ],
    ),
    "antigravity": (
        "s",
        ".gemini/antigravity-cli/brain/s/.system_generated/logs/transcript.jsonl",
        [
            step("USER_INPUT", f"<USER_REQUEST>\n{ASKED}\n</USER_REQUEST>\nNotes", "USER_EXPLICIT"),
            step("PLANNER_RESPONSE", tool_calls=[{"name": "run", "args": {"Cwd": '"/work"'}}]),
            step("RUN_COMMAND"),
            step("PLANNER_RESPONSE", ANSWER),
        ],
    ),
    "mistral-vibe": (
        "s",
        ".vibe/logs/session/s/messages.jsonl",
        [
            {"role": "user", "content": ASKED, "injected": False},
            {"role": "assistant", "tool_calls": [chat_call("c", "todo", action="read")]},
            {"role": "tool", "tool_call_id": "c"},
            {"role": "assistant", "content": ANSWER},
        ],
    ),
    "copilot": (
        "s",
        ".copilot/session-state/s/events.jsonl",
        [
            copilot("session.start", context={"cwd": "/work"}),
            copilot("user.message", content=ASKED),
            copilot("tool.execution_start", toolCallId="c", toolName="bash"),
            copilot("tool.execution_complete", toolCallId="c"),
            copilot("assistant.message", content=ANSWER, model="alpha", outputTokens=20),
            copilot_totals(100, 20, 40),
            copilot("assistant.turn_end"),
        ],
    ),
    "muse": (
        "s",
        ".local/share/muse/sessions/2026/03/01/s/session.jsonl",
        [
            {
                "payload_type": "runtime.session.route_facts",
                "payload": {"record": {"cwd": "/work"}},
            },
            {"payload_type": "run.model.configured", "payload": {"record": {"model_id": "alpha"}}},
            muse("started", prompt=ASKED),
            muse("assistant_tool_calls_committed", tool_calls=[{"call_id": "c", "name": "bash"}]),
            muse("tool_result_batch_committed", results=[{"tool_call_id": "c"}]),
            muse("goal_usage_attribution", usage=_MUSE_USAGE),
            muse("model_completed", usage=_MUSE_USAGE),
            muse("assistant_message_committed", text=ANSWER),
            muse("terminal", terminal="completed"),
        ],
    ),
    "junie": (
        "session-s",
        ".junie/sessions/session-s/events.jsonl",
        [
            {"kind": "UserPromptEvent", "prompt": ASKED},
            {"kind": "TaskStartedEvent"},
            junie("CurrentDirectoryUpdatedEvent", currentDirectory="/work"),
            junie("TerminalBlockUpdatedEvent", stepId="c", status="IN_PROGRESS"),
            junie("TerminalBlockUpdatedEvent", stepId="c", status="COMPLETED"),
            junie("CurrentDirectoryUpdatedEvent", currentDirectory=""),
            junie("LlmResponseMetadataEvent", modelUsage=[_JUNIE_USAGE]),
            junie("ResultBlockUpdatedEvent", stepId="r", result=ANSWER),
            {"kind": "TaskState", "state": "COMPLETED"},
        ],
    ),
    "dsh": (
        "session-s",
        ".dsh/sessions/--work--/session-s/session.v3.jsonl",
        [
            {"type": "session", "version": 3, "cwd": "/work"},
            dsh("turn/start"),
            dsh("user/message", content=[text(ASKED)], source={"kind": "user"}),
            dsh("tool/call", callId="c", name="bash", arguments="{}"),
            dsh("tool/result", message={"source": {"callId": "c"}}),
            dsh(
                "assistant/message",
                message={"content": [text(ANSWER)], "source": {"model": "alpha"}},
                usage={"inputTokens": 60, "outputTokens": 20, "cacheReadTokens": 40},
            ),
            dsh("turn/end", reason={"kind": "completed"}),
        ],
    ),
}

HERMES = """
    CREATE TABLE sessions (id PRIMARY KEY, source, model, cwd, parent_session_id, started_at,
        ended_at, end_reason, message_count, input_tokens, output_tokens, cache_read_tokens,
        cache_write_tokens);
    CREATE TABLE messages (id INTEGER PRIMARY KEY, session_id, role, content, tool_calls,
        tool_call_id, tool_name, finish_reason, display_kind, timestamp, active DEFAULT 1);
    INSERT INTO sessions (id, source, model, started_at) VALUES ('s', 'cli', 'alpha', 1000);
"""
