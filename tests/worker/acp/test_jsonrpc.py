import json

from mjolnir.protocol.frames import MAX_AGENT_LINE_BYTES
from mjolnir.worker.acp.agent_log import LOG_BYTES
from tests.support.workers import wait_until


def test_long_lines_arrive_whole(link):
    envelope = 1000 - len(link.turn("line: 1000")["text"])
    for size in (17 * 2**10, 70 * 2**10, 30 * 10**6):
        assert link.turn(f"line: {size}")["text"] == "x" * (size - envelope)


def test_a_line_one_byte_over_the_cap_fails_only_its_turn(link):
    outcome = link.turn(f"line: {MAX_AGENT_LINE_BYTES + 1}")["outcome"]
    assert (outcome["kind"], outcome["reason"]) == ("failed", "runtime_failure")
    assert str(MAX_AGENT_LINE_BYTES) in outcome["message"]
    assert link.turn("say: next")["text"] == "next"


def test_a_prompt_larger_than_a_pipe_arrives_whole(link):
    text = "é" * 10**6
    assert link.turn(text)["text"] == text


def test_text_is_exact_where_it_is_valid(link):
    assert link.turn(f"drip: {'한🙂'.encode().hex()}")["text"] == "한🙂"
    assert link.turn("drip: 61ff62")["text"] == "a\ufffdb"
    assert link.turn("say: a\\ud83d")["text"] == "a\ufffd"
    assert link.turn("say: \\ude42b")["text"] == "\ufffdb"


def test_noise_is_kept_within_bounds_and_the_turn_completes(worker, link):
    # The second has the id of the prompt that is open.
    lines = ["a banner", '{"id": 4, "level": "info"}', '{"id": [], "result": 1}']
    for line in lines:
        link.turn(f"raw: {line}")
    log = worker.directory / "agent.log"
    wait_until(lambda: log.exists() and log.read_text().splitlines() == lines)
    ended = link.turn("noise")
    assert (ended["outcome"]["kind"], ended["text"]) == ("completed", "still here")
    logs = [path.read_text() for path in worker.directory.glob("agent.log*")]
    assert "warning\n" in "".join(logs)
    assert sum(map(len, logs)) <= 2 * LOG_BYTES


def test_an_unknown_request_is_refused(link):
    reply = json.loads(link.turn('request: ["fs/read_text_file", {}]')["text"])
    assert reply["error"]["code"] == -32601


def test_an_answer_of_the_wrong_type_ends_the_turn_as_a_failure(link):
    for members in (
        '{"error": "plain"}',
        '{"error": {"message": {"a": 1}, "code": NaN, "data": 3}}',
        '{"result": []}',
        '{"result": {"stopReason": 7, "usage": {"totalTokens": 1e999, "inputTokens": "x"}}}',
    ):
        assert link.turn(f"reply: {members}")["outcome"]["kind"] == "failed"
    assert not link.found("agent_stopped")
