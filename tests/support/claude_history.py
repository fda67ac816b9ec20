"""Generated Claude Code transcripts, each of 50 responses and about 500 kB."""

import json
import os
import random
import uuid
from datetime import UTC, datetime

DAY = 86400
RESPONSES = 50
_MODELS = ("claude-sonnet-4-5-20250929", "claude-opus-4-5-20251101", "claude-haiku-4-5-20251001")
_CODE = 'def handle(request):\n    return {"status": 200, "body": request.read()}\n' * 200


def generate(projects, numbers, now, days_ago, result_characters=6200):
    """One transcript for each number, at a time within `days_ago`, which is a pair."""
    for number in numbers:
        chance = random.Random(number)
        session = str(uuid.UUID(int=chance.getrandbits(128), version=4))
        cwd = f"/work/project{chance.randrange(10)}"
        start = now - 3600 - chance.uniform(*days_ago) * DAY
        common = {"cwd": cwd, "sessionId": session, "version": "2.1.0", "gitBranch": "main"}
        path = projects / cwd.replace("/", "-") / f"{session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w") as file:
            for index, (at, record) in enumerate(_records(chance, start, result_characters)):
                stamp = datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds")
                line = {
                    "parentUuid": f"{session[:-4]}{index - 1:04}" if index else None,
                    "isSidechain": False,
                    **common,
                    **record,
                    "uuid": f"{session[:-4]}{index:04}",
                    "timestamp": stamp.replace("+00:00", "Z"),
                }
                file.write(json.dumps(line, separators=(",", ":")) + "\n")
        os.utime(path, (at, at))


def _records(chance, at, result_characters):
    """A response is logged once for each of its blocks, as Claude Code does."""
    model, context = chance.choice(_MODELS), 12_000
    yield at, {"type": "user", "message": {"role": "user", "content": "Fix the failing test."}}
    for _ in range(RESPONSES):
        at += chance.uniform(5, 60)
        name, written = f"{chance.getrandbits(96):024x}", chance.randrange(3000)
        for_an_hour = chance.choice((0, written))
        usage = {
            "input_tokens": chance.randrange(1, 50),
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": context,
            "cache_creation": {
                "ephemeral_5m_input_tokens": written - for_an_hour,
                "ephemeral_1h_input_tokens": for_an_hour,
            },
            "output_tokens": chance.randrange(20, 1500),
            "service_tier": "standard",
        }
        context += written
        call = {"type": "tool_use", "id": f"toolu_{name}", "name": "Read", "input": {"n": name}}
        for block in ({"type": "text", "text": "I will read that file next. " * 10}, call):
            message = {
                "model": model,
                "id": f"msg_{name}",
                "type": "message",
                "role": "assistant",
                "content": [block],
                "stop_reason": "tool_use",
                "usage": usage,
            }
            yield at, {"message": message, "requestId": f"req_{name}", "type": "assistant"}
        text = _CODE[: chance.randrange(2 * result_characters)]
        result = {"tool_use_id": call["id"], "type": "tool_result", "content": text}
        yield at + 1, {"type": "user", "message": {"role": "user", "content": [result]}}
