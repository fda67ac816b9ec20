import hashlib
import json
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mjolnir.replies import Reading, read_reply
from mjolnir.replies.scanner import TAIL_LENGTH

LABELLED = [
    json.loads(line)
    for line in Path(__file__).with_name("labelled.jsonl").read_bytes().splitlines()
]
# No test reads the held-out replies: one that failed would invite a rule to fit them.
DEVELOPMENT = [row for row in LABELLED if row["split"] == "development"]

replies = st.sampled_from([row["text"] for row in DEVELOPMENT])
PIECES = [*"`*_\"'“”«>|-#?.: \n\r\ud800", "```", "which ", "I'll ", "API Error: ", "http://"]
noise = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("I will run the linter on the package.", "unfinished"),
        ("The first batch is in.\n\nContinuing to batch 2.", "unfinished"),
        ("Converted `a.py`.\n\nNext file I will convert: `b.py`.", "unfinished"),
        ("Now let me fix the import.\n<!-- step 2 -->", "unfinished"),
        ("What's the goal?", "question"),
        ("What do you want me to build?", "question"),
        ("I will run the linter from now on.", None),
        ("All fixed. What would you like me to work on?", None),
    ],
)
def test_a_short_reply_that_only_announces_work_or_asks_for_some(text, reading):
    assert read_reply(text) == reading


def test_the_hash_of_a_reply_decides_its_split():
    assert len({row["text"] for row in LABELLED}) == len(LABELLED) >= 300
    for row in LABELLED:
        digest = int(hashlib.sha256(row["text"].encode()).hexdigest(), 16)
        assert row["split"] == ("development" if digest % 3 else "held-out")


def test_no_development_reply_is_misread():
    assert [row for row in DEVELOPMENT if read_reply(row["text"]) not in (row["label"], None)] == []


@pytest.mark.parametrize("label", get_args(Reading))
def test_most_development_replies_are_recognized(label):
    readings = [read_reply(row["text"]) for row in DEVELOPMENT if row["label"] == label]
    assert readings.count(label) > 0.8 * len(readings)


@pytest.mark.parametrize(
    "message",
    [
        "",
        " \r\n",
        "Before I changed it, the test took 9 s. Now it takes 1 s. Want me to commit?",
        "Done. Before I forget: should I bump the version?",
        "The fix is in. Once you confirm it works, shall I open a PR?",
        "Here's a draft:\n\nHi Sam, I need your approval for the budget. Could you confirm it?",
        "The cache is stale, which is odd, right?",
        "That's what the RFC says we should do, isn't it?",
        "The bug is in the parser. Want me to go ahead and fix it?",
        "Hi! What do you want to build?",
        "Let me confirm: the tests pass and nothing else changed.",
        "I'll try to be more careful.",
        "I'll write commit messages in English.",
        "Ready. Let's build something great!",
        "Done. I'll fix the rest in a separate PR.",
        "The job is queued. I'll check on it soon.",
        "Now running on port 3000.",
        "Adding users works now.",
        "Too many requests. The client should back off and honour Retry-After.",
        "**Connection error**\n\nCheck that Postgres is listening on 5432.",
        "Insufficient balance. The transfer of 50 EUR is rejected, as expected.",
        "API error: 500 responses get a retry button in the UI.",
        "The log ends with:\nAPI Error: 529 Overloaded",
        "You exceeded your current quota. Please retry in 20s.",
    ],
)
def test_a_lookalike_changes_nothing(message):
    assert read_reply(message) is None


@pytest.mark.parametrize(
    ("ending", "reading"),
    [
        ("Which file should I edit?", None),
        ("I can't continue without knowing. Which file should I edit?", "question"),
        ("Now let me run the tests.", "unfinished"),
        ("API Error: 529 Overloaded", "transient"),
        ("API Error: 400 Your credit balance is too low.", "quota"),
    ],
)
def test_a_long_reply_is_read_by_its_end(ending, reading):
    assert read_reply("The parser has two passes.\n" * 1000 + ending) == reading


@given(replies)
def test_line_endings_and_apostrophes_do_not_matter(text):
    plain = text.replace("\r\n", "\n").replace("’", "'")
    assert read_reply(plain.replace("\n", "\r\n").replace("'", "’") + "\r\n") == read_reply(plain)


@given(replies)
def test_a_reply_that_is_only_shown_means_nothing(text):
    assert read_reply(f"````\n{text}\n````") is None
    assert read_reply("\n".join(f"> {line}" for line in text.splitlines())) is None


@given(noise, noise, noise)
def test_any_text_is_read_by_its_tail_alone(head, repeated, ending):
    """Repetition is also what would make a careless pattern run into the test's time limit."""
    tail = (repeated or " ") * (TAIL_LENGTH + 1) + ending
    assert read_reply(head + tail) == read_reply(tail)
