import pytest

from mjolnir.protocol.frames import WireError
from mjolnir.worker.questions.answers import result_for
from mjolnir.worker.questions.forms import form_request, permission_request


def form(schema):
    return form_request("1", {"requestedSchema": {"properties": {"f": schema}, "required": ["f"]}})


def permission(*kinds):
    return permission_request("1", {"options": [{"optionId": k.upper(), "kind": k} for k in kinds]})


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"minLength": 2, "maxLength": 3}, ["ab", "🙂🙂🙂"], ["a", "abcd", 12, None]),
        ({"pattern": "^a+$"}, ["aa"], ["ab"]),
        ({"pattern": r"\p{L}"}, ["anything"], []),
        ({"format": "email"}, ["a@b.c"], ["a"]),
        ({"format": "uri"}, ["https://a/b"], ["a b"]),
        ({"format": "date"}, ["2026-12-31"], ["2026-13-01"]),
        ({"format": "date-time"}, ["2026-12-31T23:59:00Z"], ["2026-12-31"]),
        ({"enum": ["a", "b"]}, ["b"], ["c", ["a"], {}]),
        (
            {"type": "array", "items": {"enum": ["a", "b", "c"]}, "minItems": 1, "maxItems": 2},
            [["a"], ["c", "a"]],
            [[], "a", ["a", "a"], ["a", "b", "c"], ["d"], [[]]],
        ),
        ({"type": "boolean"}, [True, False], [1, "true"]),
        ({"type": "integer", "minimum": 0, "maximum": 5}, [0, 5.0], [-1, 6, 1.5, True, "1"]),
        ({"type": "number", "minimum": 0.5}, [0.5, 7], [0.4, False]),
    ],
)
def test_a_value_must_fit_its_field(schema, good, bad):
    for value in good:
        expected = {"action": "accept", "content": {"f": value}}
        assert result_for(form(schema), "accept", {"f": value}) == expected
    for value in bad:
        with pytest.raises(WireError, match="The field 'f'"):
            result_for(form(schema), "accept", {"f": value})


@pytest.mark.parametrize(
    ("action", "content", "problem"),
    [
        ("approve", None, "action must be"),
        ("accept", None, "is required"),
        ("accept", ["f"], "must be an object"),
        ("accept", {"f": "a", "g": "b"}, "no field 'g'"),
        ("decline", {"f": "a"}, "Only the action accept"),
    ],
)
def test_an_answer_must_fit_the_request(action, content, problem):
    with pytest.raises(WireError, match=problem):
        result_for(form({}), action, content)


def test_declining_needs_no_fields():
    assert result_for(form({}), "decline") == {"action": "decline"}


def test_a_permission_is_chosen_by_kind_unless_the_answer_names_one():
    request = permission("allow_always", "reject_once", "allow_once")
    assert result_for(request, "accept")["outcome"]["optionId"] == "ALLOW_ONCE"
    assert result_for(request, "decline")["outcome"]["optionId"] == "REJECT_ONCE"
    chosen = result_for(request, "accept", {"choice": "ALLOW_ALWAYS"})
    assert chosen == {"outcome": {"outcome": "selected", "optionId": "ALLOW_ALWAYS"}}


def test_a_lasting_permission_is_never_chosen_by_default():
    request = permission("allow_always", "reject_always")
    assert result_for(request, "decline") == {"outcome": {"outcome": "cancelled"}}
    with pytest.raises(WireError, match="'choice' is required"):
        result_for(request, "accept")
