import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mjolnir.protocol.repeated_output import with_repeats, without_repeats

LINES = "".join(f"line {number}\n" for number in range(1000))


def printed(text):
    return {"content": [{"type": "content", "content": {"type": "text", "text": text}}]}


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        (LINES, f"{LINES}more", "more"),
        (f"```\n{LINES}```", f"```\n{LINES}more\n```", "more\n```"),
        (LINES, f"{LINES[500:]}more", "more"),
        (LINES, "other", "other"),
        (f"/9j/{'A' * 400}",) * 3,
    ],
    ids=["grown", "fenced", "only its end", "replaced", "an image"],
)
def test_only_what_is_new_is_kept(old, new, kept):
    fields, repeats = without_repeats(printed(new), printed(old))
    assert fields == printed(kept)
    assert with_repeats(fields, printed(old), json.loads(json.dumps(repeats))) == printed(new)


texts = st.lists(st.sampled_from(["a" * 200, "é" * 200, "\n"]), max_size=6).map("".join)
values = st.recursive(
    texts | st.none(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=4,
)


@given(values, values)
def test_any_update_comes_back_as_it_was(old, new):
    last, update = {"rawOutput": old}, {"rawOutput": new}
    fields, repeats = without_repeats(update, last)
    assert with_repeats(fields, last, repeats) == update
