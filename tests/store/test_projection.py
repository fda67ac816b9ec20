"""Journal records, through the projection and SQLite, and back out as pages."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mjolnir.model.events import EventFilter
from mjolnir.model.projection import Gap
from mjolnir.store.conversations import load_conversation
from mjolnir.store.events import events_after
from mjolnir.store.transcript import ALL_ROLES, appended_since, transcript_page
from tests.support.memory import Journal, Memory, result_of


def page(memory, session, after=0, limit=1000, roles=ALL_ROLES):
    return memory.read(transcript_page, session.id, after, limit, roles)


def stored(memory, records):
    session = memory.add_session()
    result_of(session.store(records))
    return session


def conversation_of(actions):
    record = Journal()
    records = record.begun("0")
    for number, action in enumerate(actions, 1):
        if action == "turn":
            running = [each for each in records if each["type"] == "turn_started"][-1]
            records += [record.ended(running["command_id"]), *record.begun(str(number))]
        elif action in ("agent", "thought"):
            records.append(record.said(f"{number} ", action))
        else:
            records.append(record.tool(action, title=str(number)))
    return records


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(["agent", "agent", "thought", "a", "b", "turn"]), max_size=30),
    st.integers(1, 7),
    st.integers(1, 3),
)
def test_neither_batching_nor_paging_changes_what_is_read(actions, batch, limit):
    records = conversation_of(actions)
    with tempfile.TemporaryDirectory() as directory:
        memory = Memory(Path(directory, "store"))
        whole, split = stored(memory, records), memory.add_session(session_id="b" * 32)
        paged, streamed, after, cursor = {}, {}, 0, 0
        for start in range(0, len(records), batch):
            result_of(split.store(records[start : start + batch]))
            while (found := page(memory, split, after, limit)).items:
                paged |= {item.stable_id: item for item in found.items}
                after = found.next_after_seq
            items, cursor = memory.read(appended_since, split.id, cursor)
            for item in items:
                earlier = streamed.get(item.stable_id, "") if item.role != "tool" else ""
                streamed[item.stable_id] = earlier + item.text
        expected = {item.stable_id: item for item in page(memory, whole).items}
        assert paged == expected
        assert streamed == {key: item.text for key, item in expected.items()}
        assert memory.read(load_conversation, split.id) == whole.snapshot.conversation
        memory.database.close()


def test_items_of_one_sequence_number_travel_together(memory):
    record = Journal()
    session = stored(memory, [*record.begun("p"), record.said("hi"), record.tool("t", title="ls")])
    first = page(memory, session, limit=1)
    tied = page(memory, session, first.next_after_seq, limit=1)
    assert [item.role for item in tied.items] == ["agent", "tool"]


def test_a_tool_id_that_is_used_again_in_a_later_turn_is_another_item(memory):
    record = Journal()
    records = [*record.begun("p"), record.tool("1", title="one", status="completed")]
    records += [record.ended("p"), *record.begun("q"), record.tool("1", title="two")]
    items = page(memory, stored(memory, records), roles=["tool"]).items
    assert [item.text for item in items] == ["one [completed]", "two [pending]"]


def test_a_tool_that_ends_in_a_later_turn_is_still_one_item(memory):
    record = Journal()
    records = [*record.begun("p"), record.tool("1", title="build"), record.ended("p")]
    records += [*record.begun("q"), record.tool("1", status="completed")]
    [item] = page(memory, stored(memory, records), roles=["tool"]).items
    assert item.text == "build [completed]"


def test_a_turn_that_fails_says_so_and_leaves_no_tool_running(memory):
    record = Journal()
    records = [*record.begun("p"), record.tool("1", title="build", status="in_progress")]
    records.append(record.ended("p", "failed", reason="runtime_failure", message="It died."))
    texts = [item.text for item in page(memory, stored(memory, records)).items]
    assert texts == ["p", "build [interrupted]", "Turn failed: It died."]


def test_tool_fields_of_any_shape_can_be_read(memory):
    record = Journal()
    odd = {"title": 5, "status": [], "content": [3, {"content": "x"}, {"type": "diff"}]}
    [item] = page(memory, stored(memory, [record.tool("1", **odd)])).items
    assert item.body == odd


def test_a_batch_with_a_gap_stores_nothing(memory):
    record = Journal()
    session = memory.add_session()
    records = [*record.begun("p"), record.said("lost"), record.said("found")]
    with pytest.raises(Gap):
        result_of(session.store([*records[:2], records[3]]))
    assert session.cursor == 0
    assert memory.read(events_after, 0, 99, EventFilter())[0] == []


def test_a_newer_workers_record_moves_the_cursor_and_nothing_else(memory):
    session = stored(memory, [Journal()("something_new", detail=1)])
    assert (session.cursor, page(memory, session).items) == (1, ())


def test_cancelling_a_queued_prompt_does_not_pass_for_a_word_from_the_agent(memory):
    record = Journal()
    records = [*record.begun("p"), record.accepted("q"), record.ended("q", "cancelled")]
    conversation = stored(memory, records).snapshot.conversation
    assert conversation.last_activity_at_ms == records[1]["at"]
