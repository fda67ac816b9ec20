import pytest

from mjolnir.replies.scanner import MASK, TAIL_LENGTH, scan


def questions(message):
    return [sentence.text for sentence in scan(message) if sentence.is_question]


def test_each_sentence_knows_its_block():
    message = "# Title\n\nOne, e.g. this. Two!\n- Three\n2) Four\n> Five\n| Six |\n\n    seven"
    assert scan(message) == [
        ("title", "heading"),
        ("one, e.g. this.", "prose"),
        ("two!", "prose"),
        ("three", "item"),
        ("four", "item"),
        *[("", "quoted")] * 3,
    ]


@pytest.mark.parametrize(
    "message", ["Why?", "**Why?**", "*Why?*", "_Why?_", "- Why?", "Why? 🙂", "Fine.\r\nWhy?\r\n"]
)
def test_decoration_does_not_hide_a_question(message):
    assert questions(message) == ["why?"]


@pytest.mark.parametrize(
    "message",
    [
        "`why?`",
        "``a ` why?``",
        '"Why? Who?"',
        "“Why? Who?”",
        "‘Why? Who’s that?’",
        "'Why? Who?'",
        "« Pourquoi ? »",
        "https://example.com/?why",
        "> Why?",
        "| Why?",
        "```\nWhy?\n```",
        "~~~text\r\nWhy?\r\n~~~",
        "````\n```\nWhy?\n```\n````",
        "1. ```\n   Why?\n   ```",
        "```\nNever closed?",
    ],
)
def test_a_question_that_is_only_shown_is_not_found(message):
    assert questions(message) == []


def test_apostrophes_and_code_leave_the_question_around_them():
    assert questions("It’s `a.b?` or Bob's?") == [f"it's {MASK} or bob's?"]


def test_sentences_need_no_space_after_a_full_width_stop():
    assert questions("好的。哪个？") == ["哪个？"]


def test_a_tail_that_starts_inside_a_code_block_reads_it_as_code():
    assert questions("```\n" + "Inside?\n" * TAIL_LENGTH + "```\nOutside?") == ["outside?"]


def test_nothing_before_the_tail_is_read():
    assert scan("Why?" + " " * TAIL_LENGTH) == []
