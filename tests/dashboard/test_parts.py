"""The dashboard's rules, without a screen or a daemon."""

import json
import re
from itertools import pairwise

import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from mjolnir.cli.files.dashboard_state import SavedState
from mjolnir.config.features import Notify
from mjolnir.dashboard.alerts import Alerts, notifier
from mjolnir.dashboard.chunks import CHUNK_LENGTH, Chunk, chunks_of, cut
from mjolnir.dashboard.diff_screen import readable
from mjolnir.dashboard.drawing import draw
from mjolnir.dashboard.session_index import EVERYTHING, WATCHED, ListedSession, SessionIndex
from mjolnir.dashboard.style import Palette
from mjolnir.dashboard.transcript import LoadedTranscript
from tests.support.shapes import shaped

PALETTE = Palette(*["#808080"] * 8, is_dark=True)
KINDS = ("markdown", "plain", "user", "thought", "plan", "diff", "output", "tool failed", "system")
PROSE = st.lists(
    st.sampled_from(["word " * 60, "x" * 900, "\n", "\n\n", "\n```py\n", "\n```\n", "- item\n"]),
    max_size=40,
).map("".join)


def drawn(kind, text):
    return "\n".join(strip.text.rstrip() for strip in draw(Chunk(kind, text), 100, PALETTE))


def item(position, role="agent", text="", **body):
    fields = {"position": position, "stable_id": role, "role": role, "text": text, "body": body}
    return shaped(fields | {"abandoned": False, "attachments": []})


def member(name, state="ready", **fields):
    needs_person = state in ("waiting", "error")
    defaults = {"title": name, "since_ms": 1, "tab": "w", "needs_person": needs_person}
    return ListedSession(id=name, state=state, status=state, **defaults | fields)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "text",
    [
        "[bold red]x[/] [link=https://example.invalid]y :smile:",
        "<script>alert(1)</script> <!-- hidden -->",
        "[x](javascript:alert(1)) <https://example.invalid/%1b> &#x202e; &#27;",
        "[hidden]: https://example.invalid",
    ],
)
def test_markup_is_drawn_as_it_was_written(kind, text):
    assert text in drawn(kind, text)


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_drawn_can_steer_the_terminal(kind):
    text = "\x1b]52;c;eA==\x07 \x9b2J \u202e\r\x08 [a](https://example.invalid/\x1b) ![b](c)"
    strips = draw(Chunk(kind, text), 100, PALETTE)
    assert "52;c;eA==" in "".join(strip.text for strip in strips)
    assert all(strip.text.isprintable() for strip in strips)
    assert not any(each.style and each.style.link for strip in strips for each in strip)


@settings(max_examples=60)
@given(PROSE, st.lists(st.integers(0, 12_000), max_size=6))
def test_a_message_is_cut_alike_however_it_arrives_and_loses_nothing(text, offsets):
    transcript = LoadedTranscript()
    for start, end in pairwise([0, *sorted(offsets), None]):
        transcript.take(item(1, text=text[start:end]))
    parts = [each.text for each in transcript.entries[0].chunks(False)[1:]]
    assert parts == cut(text, True)
    assert max(map(len, parts)) <= CHUNK_LENGTH
    assert re.sub(r"```(py)?|\s", "", "".join(parts)) == re.sub(r"```(py)?|\s", "", text)


def test_code_that_is_cut_stays_code():
    parts = cut("```python\n" + "# not a heading\n" * 400 + "```\n\nafter", True)
    assert len(parts) > 2
    assert all(part.startswith("```python\n# not") for part in parts)


def test_a_change_to_an_item_that_is_not_loaded_waits_for_its_page():
    transcript = LoadedTranscript()
    transcript.take_earlier(shaped({"items": [item(5, text="new")], "before": {}}))
    transcript.take(item(2, text="only its tail"))
    assert [each.key[0] for each in transcript.entries] == [5]


def test_a_rewind_marks_what_it_abandons_and_replaces_the_earlier_marks():
    transcript = LoadedTranscript()

    def struck():
        chunks = (chunk for _, chunk in transcript.backwards(None))
        strips = (strip for chunk in chunks for strip in draw(chunk, 40, PALETTE))
        return [
            each.text.strip("▌ ")
            for each in strips
            if any(s.style and s.style.strike for s in each)
        ]

    for each in (item(1, "user", "kept"), item(2, "user", "bad"), item(3, text="reply")):
        transcript.take(each)
    transcript.take(item(4, "system", "Rewound", divider="rewound", abandoned=[[2, 4]]))
    assert struck() == ["reply", "bad"]
    transcript.take(item(5, "user", "other"))
    transcript.take(item(6, "system", "Undone", divider="rewound", abandoned=[[4, 6]]))
    assert struck() == ["other", "· Rewound"]


def test_a_tool_call_is_folded_and_an_edit_is_shown_as_a_diff():
    run = item(1, "tool", "ls [failed]\n1\n2\n3\n4\n5", title="ls", status="failed")
    assert [each.text for each in chunks_of(run, False)] == ["ls", "1\n2\n3", "… 2 more (ctrl+o)"]
    assert chunks_of(run, True) == [Chunk("tool failed", "ls"), Chunk("output", "1\n2\n3\n4\n5")]
    edit = item(1, "tool", content=[7, {"type": "diff", "oldText": "a\nb", "newText": "a\nc"}])
    assert chunks_of(edit, False)[1] == Chunk("diff", " a\n-b\n+c")


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ({}, "system"),
        ({"outcome": {"kind": "cancelled"}}, "system"),
        ({"outcome": {"kind": "failed"}}, "failure"),
    ],
)
def test_a_note_is_drawn_as_a_failure_only_if_its_turn_failed(body, kind):
    assert chunks_of(item(1, "system", "words", **body), False) == [Chunk(kind, "words")]


def test_a_patch_loses_its_bookkeeping_and_none_of_its_lines():
    patch = (
        "diff --git a/x y b/x y\nindex 1..2\n--- a/x y\n+++ b/x y\n@@ -1 +1 @@\n--- sql\n+++ i\n"
        "diff --git a/i b/i\nnew file mode 100644\nGIT binary patch\nliteral 3\nKcmZQ\n"
    )
    assert [text for _, text in readable(patch)] == [
        *("x y", "@@ -1 +1 @@", "--- sql", "+++ i", ""),
        *("i", "new file mode 100644", "binary file"),
    ]


def test_sessions_are_grouped_by_need_with_helpers_under_their_parents():
    index = SessionIndex()
    members = [
        member("asking helper", "waiting", parent_id="parent"),
        member("busy helper", "working", parent_id="parent"),
        member("by hand", "working", tab=WATCHED, managed=False),
        member("done helper", parent_id="parent"),
        member("parent"),
    ]
    index.live = {each.id: each for each in members}

    def listed(*arguments):
        return {name: [m.id for m in each] for name, each in index.listing(*arguments).items()}

    assert listed("w") == {"waiting": ["asking helper"], "ready": ["parent", "busy helper"]}
    assert listed(WATCHED) == {"working": ["by hand"]}
    assert listed(EVERYTHING, "HELP done") == {"ready": ["done helper"]}


def test_two_dashboards_keep_each_others_memory_and_a_newer_versions(tmp_path):
    file = tmp_path / "memory.json"
    file.write_text("{cut")
    one, other = SavedState(file), SavedState(file)
    one.put("a", 1)
    other.put("b", 2)
    assert json.loads(file.read_text()) == {"version": 1, "a": 1, "b": 2}
    file.write_text('{"version": 2}')
    one.put("c", 3)
    assert (one.get("c"), file.read_text()) == (3, '{"version": 2}')


class Terminal:
    def __init__(self, **settings):
        self.written, self.commands, self.due, self.in_view = [], [], [], None
        self.write_raw, self.run_notifier = self.written.append, self.commands.append
        self.alerts = Alerts(self, Notify(**{"title": False, **settings}))

    def is_looking_at(self, session_id):
        return session_id == self.in_view

    def after(self, seconds, call):
        self.due.append(call)

    def hears(self, *states):
        for each in states:
            self.alerts.take({each.id: each})
        while self.due:
            self.due.pop(0)()
        return "".join(self.written)


WORKING = member("a", "working")
ASKING = member("a", "waiting", remark="May I?\x07\x1b[2J", since_ms=2)


@pytest.mark.parametrize(
    ("settings", "states", "written"),
    [
        ({}, [WORKING, ASKING, ASKING], "\x1b]9;Mjolnir: a asks: May I?\\x07\x07\x07"),
        ({"bell": False}, [WORKING, member("a")], "\x1b]9;Mjolnir: a is ready\x07"),
        ({"mode": "off"}, [WORKING, ASKING], ""),
        ({}, [ASKING], ""),
        ({}, [WORKING, ASKING, WORKING], ""),
        ({}, [evolve(WORKING, is_starting=True), member("a")], ""),
        ({"title": True}, [ASKING, WORKING], "\x1b[22;0t\x1b]2;(1) Mjolnir\x07\x1b]2;Mjolnir\x07"),
    ],
)
def test_only_news_that_still_stands_is_told(settings, states, written):
    assert Terminal(**settings).hears(*states) == written


def test_a_session_in_view_is_no_news_and_the_system_gets_words_as_an_argument():
    watching = Terminal()
    watching.in_view = "a"
    assert watching.hears(WORKING, ASKING) == ""
    system = Terminal(mode="system")
    assert system.hears(WORKING, member("a")) == "\x07"
    assert [command[-1] for command in system.commands] == ["Mjolnir: a is ready"]
    assert notifier('" & quit', "darwin")[-2:] == ["end run", '" & quit']
