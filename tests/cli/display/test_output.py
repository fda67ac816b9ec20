import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from mjolnir.cli.display.conversation import ConversationPrinter
from mjolnir.cli.display.output import duration, one_line, plain, visible
from tests.support.shapes import shaped

_AWKWARD = st.text(st.sampled_from("\x1b[]0;m\x07\x08\r\n\t\x9b\x7f\u202ea한"))


@given(_AWKWARD)
def test_no_control_character_survives(text):
    for cleaned in (plain(text), visible(text), one_line(text)):
        left = {each for each in cleaned if unicodedata.category(each) in ("Cc", "Cf")}
        assert left <= {"\n", "\t"}


def test_colours_are_dropped_for_reading_but_nothing_is_hidden_from_an_approval():
    text = "\x1b[31mrm\x1b[0m -rf\rls\r\n"
    assert plain(text) == "rm -rf\nls\n"
    assert visible(text) == "\\x1b[31mrm\\x1b[0m -rf\\rls\\r\n"


def test_durations_round_into_the_next_unit():
    assert [duration(ms) for ms in (420, 59_990, 61_000, 3_720_000)] == [
        "0.4s",
        "1m 00s",
        "1m 01s",
        "1h 02m",
    ]


def test_a_conversation_shows_each_tool_once_and_why_it_failed(capsys):
    def item(key, text, **body):
        role = key.split(":")[0]
        return shaped({"stable_id": key, "role": role, "seq": 1, "text": text, "body": body})

    screen = ConversationPrinter()
    screen.show_session(shaped({"directory": "/clone", "activity_state": {"state": "turn"}}))
    for each in [
        item("user:1", "fix it"),
        item("agent:2", "Look"),
        item("agent:2", "ing."),
        item("tool:a", "", title="Read", status="pending"),
        item("tool:a", "", title="Read /clone/a.py", status="completed"),
        item("tool:a", "", title="Read /clone/a.py", status="completed"),
        item("tool:b", "make [failed]\n```\nno rule\n```", title="make", status="failed"),
        item("system:9", "Turn failed: earlier", outcome={}),
        item("user:10", "again"),
        item("system:11", "Turn failed: last", outcome={}),
    ]:
        screen.show_item(each)
    assert capsys.readouterr().out == (
        "> fix it\n\nLooking.\n\n  ✓ Read a.py\n  ✗ make\n    no rule\n\n"
        "Turn failed: earlier\n\n> again\n"
    )
