"""Whatever an agent writes, through a real worker into the store and out of the API."""

import json
import sys

import pytest

from tests.support.daemon import Daemon
from tests.support.mutations import mutated, rounds, spoiled_line
from tests.support.sessions import start_session

# It answers a prompt, which is a file's name, with the lines of that file.
PARROT = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if "method" not in request or "id" not in request:
        continue
    result = {"protocolVersion": 1, "sessionId": "s", "stopReason": "end_turn"}
    if request["method"] == "session/prompt":
        name = request["params"]["prompt"][-1]["text"].rpartition("\\n")[2]
        *lines, last = open(name, "rb")
        sys.stdout.buffer.write(b"".join(lines))
        result |= json.loads(last)
    sys.stdout.buffer.write(json.dumps({"id": request["id"], "result": result}).encode() + b"\\n")
    sys.stdout.buffer.flush()
"""
TEXT = {"type": "text", "text": "Hello"}
DIFF = {"type": "diff", "path": "/a", "oldText": "1", "newText": "2"}
CHOICES = [{"group": "g", "options": [{"value": "a", "name": "A", "description": "The first"}]}]
UPDATES = {
    "agent_message_chunk": {"content": TEXT, "messageId": "m"},
    "agent_thought_chunk": {"content": {"type": "resource", "resource": {"uri": "file:///a"}}},
    "tool_call": {
        "toolCallId": "t",
        "title": "Edit",
        "kind": "edit",
        "status": "in_progress",
        "locations": [{"path": "/a", "line": 1}],
        "rawInput": {"command": ["ls"], "file_path": "/a"},
        "_meta": {"terminal_output_delta": {"data": "out"}, "claudeCode": {"toolName": "Edit"}},
    },
    "tool_call_update": {
        "toolCallId": "t",
        "status": "completed",
        "content": [DIFF, {"type": "content", "content": TEXT}],
        "rawOutput": {"stdout": "out", "exit_code": 0},
    },
    "plan": {"entries": [{"content": "Step", "priority": "high", "status": "pending"}]},
    "notice": {"title": "Mind", "description": "the gap"},
    "usage_update": {"used": 1, "size": 2, "cost": {"amount": 0.5, "currency": "USD"}},
    "config_option_update": {
        "configOptions": [
            {"id": "model", "category": "model", "currentValue": "a", "options": CHOICES}
        ]
    },
    "current_mode_update": {"currentModeId": "plan"},
    "session_info_update": {"title": "Title", "_meta": {}},
    "async_task_spawned": {"asyncTaskId": "k", "name": "Build", "canStop": True},
    "async_task_state_update": {"asyncTaskId": "k", "state": "stopped"},
}
FIELDS = {
    "name": {"type": "string", "minLength": 1, "pattern": "a+", "default": "a"},
    "size": {"type": "integer", "minimum": 1, "maximum": 2, "default": 1},
    "tags": {"type": "array", "items": {"enum": ["a"]}, "default": ["a"], "maxItems": 1},
    "pick": {"oneOf": [{"const": "a", "title": "A"}], "_meta": {"codex": {"isOther": True}}},
    "pick_custom": {"type": "string"},
}
REQUESTS = {
    "elicitation/create": {"message": "Who?", "requestedSchema": {"properties": FIELDS}},
    "session/request_permission": {
        "toolCall": {"toolCallId": "t", "title": "Run", "rawInput": {"command": "ls"}},
        "options": [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}],
    },
    "fs/read_text_file": {"path": "/a"},
}
USAGE = {"inputTokens": 3, "outputTokens": 2, "cachedReadTokens": 1, "totalTokens": 6}


def message(random):
    if random.random() < 0.15:
        method, params = random.choice(list(REQUESTS.items()))
        whole = {"id": "r", "method": method, "params": mutated(random, params)}
    else:
        kind, fields = random.choice(list(UPDATES.items()))
        update = mutated(random, {"sessionUpdate": kind, **fields})
        whole = {"method": "session/update", "params": {"sessionId": "s", "update": update}}
    if random.random() < 0.2:
        return spoiled_line(random, whole)
    return json.dumps(whole).encode() + b"\n"


@pytest.mark.slow
def test_any_message_is_stored_and_shown_and_the_turn_ends_as_the_agent_says(tmp_path):
    command = json.dumps([sys.executable, "-I", "-S", "-c", PARROT])
    profile = f'[profiles.scripted]\nkind = "acp"\ncommand = {command}\n'
    script = tmp_path / "script"
    (tmp_path / "plain").mkdir()
    with Daemon(tmp_path / "daemon", profile) as daemon:
        session = start_session(daemon, tmp_path / "plain")
        for random in rounds(12):
            ending = json.dumps({"usage": mutated(random, USAGE)}).encode()
            script.write_bytes(b"".join(message(random) for _ in range(80)) + ending)
            ended = session.turn(str(script))
            assert ended["outcome"] == "finished", ended
            for path in ("", "/history", "/usage"):
                session.get(path)
            daemon.call("GET", "/fleet")
        assert session.items()
        assert session.events()
        assert "Traceback" not in daemon.log, daemon.log
        complaints = (session.worker_directory / "agent.log").read_text(errors="replace")
        assert "Traceback" not in complaints
