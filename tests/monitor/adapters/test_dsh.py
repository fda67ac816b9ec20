import pytest
from zstandard import compress

from mjolnir.monitor.adapters.tail import BATCH_BYTES, LONGEST_LINE
from tests.support.agent_homes import Session, append, transcripts
from tests.support.following import as_lines
from tests.support.transcripts import TURNS, dsh

SESSION_ID, PATH, RECORDS = TURNS["dsh"]


def frame(*records):
    return compress(as_lines(*records))


@pytest.fixture
def session(tmp_path):
    return Session("dsh", tmp_path, SESSION_ID, f"{PATH}.zstd")


def test_frames_are_read_however_they_arrive(session):
    data = b"".join(map(frame, RECORDS))
    for start in range(0, len(data), 23):
        append(session.path, data[start : start + 23])
        state = session.read()
    assert (state, session.tokens, session["completed_turns"]) == ("ready", (60, 20, 40, 0), 1)


def test_damaged_and_oversized_frames_are_passed_over(session):
    damaged = frame(dsh("turn/start"))[:4] + b"\xff" * 9000
    append(session.path, frame(RECORDS[0]) + damaged + compress(b" " * (LONGEST_LINE + 1)))
    session.read()
    append(session.path, frame(*RECORDS[1:]))
    assert (session.read(), session.tokens) == ("ready", (60, 20, 40, 0))


def test_a_long_log_is_read_in_batches(session):
    append(session.path, frame(dsh("noise", text="x" * BATCH_BYTES)) * 3 + frame(*RECORDS))
    assert (session.read(), session.batches, session.tokens[0]) == ("ready", 4, 60)


def test_the_highest_generation_is_read_and_an_unknown_one_is_an_error(session):
    append(session.path, frame(*RECORDS))
    session.read()
    newer = session.path.with_name("session.v10.jsonl.zstd")
    append(newer, frame({"type": "session", "version": 10}, *RECORDS[1:]))
    assert (session.read(), session.transcript().path) == ("error", str(newer))
    assert "format 10" in session["session_error"]["message"]


@pytest.mark.parametrize(("origin", "parent"), [("subagent", "session-p"), (None, None)])
def test_a_sub_agent_has_a_parent_and_a_fork_has_none(origin, parent, session, tmp_path):
    append(session.path, frame({**RECORDS[0], "origin": origin, "parentSession": "session-p"}))
    assert transcripts("dsh", tmp_path)[SESSION_ID].parent_id == parent


def test_approvals_retries_and_failures(session):
    failure = {"message": "Busy", "code": "RATE_LIMIT", "status": 429}
    for record, state in [
        (dsh("turn/start"), "working"),
        (dsh("approval/asked", id="a"), "waiting"),
        (dsh("approval/decided", id="a"), "working"),
        (dsh("turn/end", reason={"kind": "error", "error": failure}), "error"),
        (dsh("turn/start"), "working"),
        (dsh("llm/retry", retry=1, maxRetries=5, delayMs=500.5, failure=failure), "error"),
    ]:
        append(session.path, frame(record))
        assert session.read() == state
    assert session["session_error"] == {
        "phase": "retrying",
        "class": "RATE_LIMIT",
        "message": "Busy",
        "http_status": 429,
        "attempt": 1,
        "max_attempts": 5,
        "retry_in_ms": 500,
    }
