"""Spoiled transcripts, from their bytes to the reading that is stored and shown."""

import json

import orjson
import pytest
from zstandard import compress

from mjolnir.monitor.adapters.aider import HISTORY
from mjolnir.monitor.adapters.antigravity import pick
from mjolnir.monitor.reading import dump, load, metrics_of
from tests.support import claude_lines as claude
from tests.support.agent_homes import Session, append
from tests.support.following import FlatPrices, as_lines
from tests.support.mutations import garbled, rounds, spoiled_line
from tests.support.transcripts import TURNS

THREAD = "019e0000-0001-7000-8000-000000000000"
TOKENS = {"input_tokens": 9, "cached_input_tokens": 2, "output_tokens": 3}
WINDOW = {"used_percent": 5, "window_minutes": 300, "resets_at": 1_800_000_000}
STEPS = json.dumps({"plan": [{"step": "Fix", "status": "pending"}]})


def codex(kind, **payload):
    return {"timestamp": "2026-03-01T10:00:00Z", "type": kind, "payload": payload}


CODEX = [
    codex("session_meta", id=THREAD, cwd="/work", cli_version="1", git={"branch": "main"}),
    codex("event_msg", type="task_started", model_context_window=1000, turn_id=THREAD),
    codex("turn_context", model="alpha", approval_policy="never"),
    codex("event_msg", type="user_message", message="Fix it"),
    codex("response_item", type="function_call", name="update_plan", call_id="a", arguments=STEPS),
    codex("response_item", type="function_call_output", call_id="a", output="ok"),
    codex(
        "event_msg",
        type="token_count",
        info={"total_token_usage": TOKENS, "last_token_usage": TOKENS},
        rate_limits={"primary": WINDOW, "plan_type": "plus"},
    ),
    codex("response_item", type="message", role="assistant", content=[{"text": "Fixed."}]),
    codex("event_msg", type="error", message="Failed"),
    codex("event_msg", type="task_complete"),
]
CLAUDE = [
    claude.prompt("Fix it"),
    claude.call("TaskCreate", "a", subject="Fix"),
    claude.result("a", task={"id": "1"}),
    claude.call("TodoWrite", "b", todos=[{"content": "Fix", "status": "pending"}]),
    claude.call("Bash", "c", command="make", run_in_background=True),
    claude.result("c", backgroundTaskId="task"),
    claude.call("AskUserQuestion", "d", questions=[{"question": "Which?"}]),
    claude.notification("task"),
    claude.system("api_error", retryAttempt=1, error={"status": 529}),
    claude.reply("Is it right?"),
    claude.system("turn_duration"),
]
SAMPLES = TURNS | {
    "claude-code": ("s", ".claude/projects/work/s.jsonl", CLAUDE),
    "codex": (
        THREAD,
        f".codex/sessions/2026/03/01/rollout-2026-03-01T10-00-00-{THREAD}.jsonl",
        CODEX,
    ),
}
AIDER = (
    b"\n# aider chat started at 2026-03-01 10:00:00\n\n> Aider v0.86.2  \n"
    b"> Main model: alpha with diff edit format  \n\n#### Tidy up  \n\nDone.\n\n"
    b"> Tokens: 2.5k sent, 1 received. Cost: $0.0042 message, $0.50 session.  \n"
)


def read(session, data):
    append(session.path, data)
    assert session.read() in ("ready", "working", "waiting", "error")
    session.cursor = orjson.loads(orjson.dumps(session.cursor))
    session.reading = load(orjson.loads(orjson.dumps(dump(session.reading))))
    orjson.dumps(metrics_of(session.reading, 1, FlatPrices()))


@pytest.mark.parametrize("agent", SAMPLES)
def test_any_records_in_any_order_leave_a_reading(agent, tmp_path):
    session_id, path, records = SAMPLES[agent]
    session = Session(agent, tmp_path, session_id, path)
    read(session, as_lines(*records))
    for random in rounds(20):
        chosen = random.choice([records, random.choices(records, k=20)])
        read(session, b"".join(spoiled_line(random, record) for record in chosen))
    read(session, as_lines(*records))
    assert session["completed_turns"]


def test_any_bytes_in_a_chat_history_leave_a_reading(tmp_path):
    session = Session("aider", tmp_path, "proc-7", HISTORY)
    for random in rounds(100):
        read(session, garbled(random, AIDER))
    read(session, AIDER)
    assert session["model_name"] == "alpha"


def test_any_bytes_in_a_compressed_transcript_leave_a_reading(tmp_path):
    session_id, path, records = TURNS["dsh"]
    frames = b"".join(compress(as_lines(record)) for record in records)
    for random in rounds(50):
        session = Session("dsh", tmp_path, session_id, f"{path}.zstd")
        read(session, garbled(random, frames))
        session.path.unlink()


def test_any_bytes_are_a_protocol_buffer_or_nothing():
    nested = b"\x0a\x08\x08\x96\x01\x12\x03abc\x15\0\0\0\0"
    assert pick(nested, 1, 1) == 150
    for random in rounds(1000):
        assert isinstance(pick(garbled(random, nested), 1, 1), int | bytes | None)
