import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mjolnir.monitor.adapters.base import TranscriptFile
from mjolnir.monitor.adapters.claude_code import ClaudeCodeAdapter
from mjolnir.monitor.adapters.fields import Fields, parse_json
from mjolnir.monitor.adapters.tail import BATCH_BYTES, LONGEST_LINE
from mjolnir.monitor.events import Restarted
from tests.support import claude_lines as claude
from tests.support.following import Follower, as_lines

CONVERSATION = as_lines(
    claude.prompt("Translate 한🙂"),
    claude.call("TaskCreate", "a", subject="Translate"),
    claude.result("a", task={"id": "1"}),
    claude.system("api_error", retryAttempt=1),
    claude.reply("Maybe.", stop=None, id="msg_2"),
    claude.reply("Is 한🙂 right?", id="msg_2", usage={"output_tokens": 159}),
    claude.system("turn_duration"),
)


def follow(root):
    return Follower(ClaudeCodeAdapter(), root, "project/session.jsonl")


@pytest.fixture
def session(tmp_path):
    return follow(tmp_path)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    whole = follow(tmp_path_factory.mktemp("clean")).write(CONVERSATION)
    assert (whole.state, whole.metrics["last_assistant_text"]) == ("waiting", "Is 한🙂 right?")
    return whole.reading


SAVED_FORMS = {
    "plain": CONVERSATION,
    "crlf": CONVERSATION.replace(b"\n", b"\r\n"),
    "bom": b"\xef\xbb\xbf" + CONVERSATION,
    "no last newline": CONVERSATION.rstrip(),
    "blank lines": CONVERSATION.replace(b"\n", b"\n \n\n"),
    "noise": CONVERSATION.replace(b"\n", b'\n42\n[1]\n{"type":"new"}\n{"type":\n\xff\0\n'),
    "deep nesting": b"[" * 5000 + b"\n" + CONVERSATION,
}


@pytest.mark.parametrize("form", SAVED_FORMS)
@settings(max_examples=8, derandomize=True, deadline=None)
@given(data=st.data())
def test_the_reading_is_the_same_however_the_bytes_arrive(tmp_path_factory, clean, form, data):
    saved = SAVED_FORMS[form]
    cuts = sorted(data.draw(st.lists(st.integers(0, len(saved)), max_size=10)))
    session = follow(tmp_path_factory.mktemp("split"))
    for start, end in zip([0, *cuts], [*cuts, len(saved)], strict=True):
        session.write(saved[start:end])
    assert session.reading == clean


def test_characters_survive_arriving_a_byte_at_a_time(session):
    for byte in b'\xef\xbb\xbf{"type":"user","message":{"content":"' + '한🙂"}}\r\n'.encode():
        session.write(bytes([byte]))
    assert session.metrics["task_summary"] == "한🙂"


def test_broken_text_is_replaced_and_the_rest_is_kept(session):
    session.write(as_lines(claude.reply("한 A B 🙂")).replace(b" A B", b" \xff \\ud83d"))
    assert session.metrics["last_assistant_text"] == "한 \ufffd \ufffd 🙂"


def test_a_shorter_file_is_read_from_its_start(session):
    session.write(CONVERSATION).path.write_bytes(as_lines(claude.prompt("Again")))
    metrics = session.catch_up().metrics
    assert (metrics["task_summary"], metrics["cum_output_tokens"]) == ("Again", 0)


@pytest.mark.parametrize("change", [(b"Translate", b"Transpose"), (b"right?", b"right.")])
def test_a_rewrite_of_the_same_size_is_noticed(session, change):
    session.write(CONVERSATION).path.write_bytes(CONVERSATION.replace(*change))
    assert Restarted() in session.catch_up().events
    assert session.metrics["cum_output_tokens"] == 9 + 159


def test_what_was_read_is_not_read_again(session):
    session.write(CONVERSATION).events.clear()
    assert session.catch_up().events == []


def test_a_batch_is_bounded(session):
    session.path.write_bytes(as_lines(claude.result("a", "x" * 100_000)) * 25)
    batch = session.adapter.read(session.transcript, {})
    assert batch.has_more
    assert batch.cursor["position"]["offset"] < BATCH_BYTES + 101_000


def test_a_long_line_is_read(session):
    session.append(claude.call("Read", "a"), claude.result("a", "x" * 3 * BATCH_BYTES))
    assert session.metrics["has_open_tool_call"] is False


def test_a_line_past_the_limit_costs_only_itself(session, clean):
    os.truncate(session.path, LONGEST_LINE + 3 * BATCH_BYTES)
    assert session.catch_up().write(b"\n" + CONVERSATION).reading == clean


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: None])
def test_what_is_no_longer_a_file_is_gone(tmp_path, make):
    make(tmp_path / "session.jsonl")
    transcript = TranscriptFile("session", str(tmp_path / "session.jsonl"), 0, 0)
    assert ClaudeCodeAdapter().read(transcript, {}).is_gone


@pytest.mark.parametrize("wrong", [None, True, -1, 1e300, "text", [1], {"a": []}])
def test_no_field_of_a_wrong_type_stops_the_reading(session, wrong):
    def spoiled(value):
        yield wrong
        if isinstance(value, dict):
            for key, inner in value.items():
                yield from ({**value, key: each} for each in spoiled(inner))
        elif isinstance(value, list):
            yield from ([each] for each in spoiled(value[0]))

    records = [parse_json(line).get() for line in CONVERSATION.splitlines()]
    session.append(*(each for record in records for each in spoiled(record)))
    assert session.append(claude.prompt("Go"), claude.reply("Done.")).state == "ready"


@pytest.mark.parametrize(
    "written", ["2026-03-01T10:00:00Z", "2026-03-01 10:00:00", 1772359200, 1772359200000]
)
def test_times_are_read_in_any_common_form(written):
    assert Fields({"at": written}).time("at") == 1772359200


@pytest.mark.parametrize(("written", "count"), [(7, 7), (7.0, 7), ("7", 7), ("NaN", 0), (True, 0)])
def test_counts_are_read_in_any_common_form(written, count):
    assert Fields({"tokens": written}).count("tokens") == count
