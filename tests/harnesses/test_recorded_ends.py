"""Agents that call a failure a success, and write the truth to their own files."""

import json

import pytest

from mjolnir.harnesses import HARNESSES
from mjolnir.harnesses.base import AgentReport
from tests.support.repositories import write

AT, SPENT = 1798702533, "429 You exceeded your current quota."
RECORDS = {
    "kimi": (
        "sessions/wd_p_1/one/agents/main/wire.jsonl",
        {"type": "turn.ended", "reason": "failed", "error": {"message": SPENT}, "time": AT * 1000},
    ),
    "copilot": (
        "session-state/one/events.jsonl",
        {
            "type": "session.error",
            "data": {"message": SPENT},
            "timestamp": "2026-12-31T07:35:33.000Z",
        },
    ),
}


@pytest.mark.parametrize("kind", RECORDS)
def test_only_this_turns_record_fails_it(tmp_path, kind):
    (name, record), harness, said = RECORDS[kind], HARNESSES[kind], f"Error: {SPENT}"
    write(tmp_path, {name: f'{json.dumps(record)}\n{{"type": "{record["type"]}", "cut sh'})
    assert harness.recorded_end(str(tmp_path), "one", AT + 0.5, said) is None
    recorded = harness.recorded_end(str(tmp_path), "one", AT - 0.5, said)
    report = AgentReport({"stopReason": "end_turn"}, None, [], said, recorded=recorded)
    assert harness.failure(report).kind == "quota"
    assert harness.failure(report._replace(recorded=None)) is None
