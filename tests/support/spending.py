"""Claude transcripts that hold little but usage, and consent to read them."""

import json
from datetime import UTC, datetime

MODEL = "claude-sonnet-4-5-20250929"
# Of a response with the usual counts, in billionths of a dollar.
COST = 100 * 3000 + 20 * 15_000


def response(name, at, cwd="/work/app", model=MODEL, **usage):
    message = {
        "id": f"msg_{name}",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": "Done."}],
        "stop_reason": "end_turn",
        "usage": {"input_tokens": 100, "output_tokens": 20, **usage},
    }
    timestamp = datetime.fromtimestamp(at, UTC).isoformat()
    return {"type": "assistant", "timestamp": timestamp, "cwd": str(cwd), "message": message}


def append(home, session, *records):
    path = home / ".claude" / "projects" / "project" / f"{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def consent(daemon, agent="claude-code", permission="transcripts", grant=True):
    answers = {"answers": [{"agent": agent, "permission": permission, "grant": grant}]}
    assert daemon.monitor("POST", "/api/v1/permissions/answer", answers).status < 300


def spent(daemon, query=""):
    """The report, once the backfill is over."""
    report = daemon.call("GET", f"/cost?wait_ms=60000&{query}")
    assert not report["backfill"]["is_running"]
    return report
