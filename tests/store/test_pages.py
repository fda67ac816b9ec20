from mjolnir.store.transcript import finished_page, history_page, transcript_page
from tests.support.memory import Journal, result_of


def test_the_finished_cursor_never_passes_the_open_message(memory):
    record, session = Journal(), memory.add_session()
    records = [*record.begun("p"), record.said("one"), record.tool("t", title="ls")]
    records += [record.said("two"), record.said("three", message_id="next")]
    result_of(session.store(records))
    first = memory.read(finished_page, session.id, 0, 10)
    assert [item.text for item in first.items] == ["one"]
    assert (first.next_after_seq, first.latest_seq) == (5, 6)

    result_of(session.store([record.said(" more", message_id="next"), record.ended("p")]))
    second = memory.read(finished_page, session.id, first.next_after_seq, 1)
    third = memory.read(finished_page, session.id, second.next_after_seq, 1)
    assert [item.text for item in second.items + third.items] == ["two", "three more"]
    assert third.next_after_seq == third.latest_seq


def test_history_pages_backwards_and_is_not_shifted_by_what_comes_later(memory):
    record, session = Journal(), memory.add_session()
    result_of(session.store([record.tool(str(n), title=str(n)) for n in range(256)]))
    newest = memory.read(history_page, session.id, None)
    result_of(session.store([record.tool("255", status="completed"), record.said("later")]))
    before = newest.items[0].position, newest.items[0].stable_id
    oldest = memory.read(history_page, session.id, before)
    assert (newest.has_earlier, oldest.has_earlier) == (True, False)
    assert [item.body["title"] for item in oldest.items + newest.items] == [*map(str, range(256))]


def test_a_huge_output_comes_once_and_keeps_a_history_page_to_its_size(memory):
    record, session = Journal(), memory.add_session()
    output = "a" * 2**23 + "z"
    huge = record.tool("huge", title="cat", status="completed", rawOutput=output)
    result_of(session.store([huge, record.said("after")]))
    newest = memory.read(history_page, session.id, None)
    assert ([item.text for item in newest.items], newest.has_earlier) == (["after"], True)
    [item] = memory.read(history_page, session.id, (2, "agent:2")).items
    assert len(item.text) <= 2**23
    assert item.text.endswith("az")
    [whole] = memory.read(transcript_page, session.id, 0, 10, ["tool"]).items
    assert whole.text == f"cat [completed]\n{output}"
    assert len(whole.body["rawOutput"]) <= 2**18
