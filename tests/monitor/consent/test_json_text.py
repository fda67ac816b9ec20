import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mjolnir.monitor.consent import json_text
from mjolnir.monitor.consent.edits import Entries

OURS = {"command": "mj hook-post"}
ENTRIES = Entries("hook-post", [(("hooks", "Stop"), {"hooks": [OURS]}), (("hooks", "New"), OURS)])

WORDS = st.sampled_from(["a", "// b", "/* c", 'd"', "e\\", "é", "}", ",", "]"])
VALUES = st.recursive(
    WORDS | st.integers(0, 9) | st.none(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)
HOOKS = st.fixed_dictionaries({}, optional={"Stop": st.lists(VALUES, min_size=1, max_size=2)})
SETTINGS = st.fixed_dictionaries({}, optional={"x": VALUES, "hooks": HOOKS, "y": VALUES})
GAPS = ["", "", " ", "\n", "\n\t", "\r\n  ", " // note, ]\n", '/* note " } */']


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(SETTINGS, st.randoms(use_true_random=False))
def test_entries_come_and_go_however_the_file_is_laid_out(value, random):
    tokens = re.findall(r'"(?:[^"\\]|\\.)*"|\w+|\S', json.dumps(value))
    text = "".join(random.choice(GAPS) + token for token in tokens) + random.choice(GAPS)

    added = ENTRIES.add(text)
    removed = ENTRIES.remove(added)

    stop = [*value.get("hooks", {}).get("Stop", []), {"hooks": [OURS]}]
    assert json_text.load(added) == {**value, "hooks": {"Stop": stop, "New": [OURS]}}
    assert ENTRIES.add(added) == added
    assert {"hooks": {}, **json_text.load(removed)} == {"hooks": {}, **value}
    assert text.count("note") == added.count("note") == removed.count("note")


def test_an_addition_follows_the_indentation_and_line_ends_around_it():
    text = '{\r\n\t"a": 1 // one\r\n}\r\n'
    added = json_text.append(text, ["b"], 2)
    assert added == '{\r\n\t"a": 1, // one\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}\r\n'
    assert json_text.drop(added, ["b"]) == text


def test_a_hook_that_the_user_put_in_our_group_stays():
    text = json.dumps({"hooks": {"Stop": [{"hooks": [OURS, {"command": "bell"}]}]}})
    assert json.loads(ENTRIES.remove(text)) == {
        "hooks": {"Stop": [{"hooks": [{"command": "bell"}]}]}
    }


@pytest.mark.parametrize("text", ["{} /* open", '{"a": 1,}', "[]", '{"hooks": []}', '{"a": "'])
def test_what_an_agent_would_refuse_is_malformed(text):
    with pytest.raises(json_text.Malformed):
        ENTRIES.add(text)
