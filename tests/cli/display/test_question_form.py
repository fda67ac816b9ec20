import pytest

from mjolnir.cli.display.question_form import parse
from tests.support.shapes import shaped

OPTIONS = [
    {"value": "always", "title": "Yes", "kind": "allow_always"},
    {"value": "once", "title": "Just now", "kind": "allow_once"},
    {"value": "deny", "title": "Stop", "kind": "reject_once"},
]


def field(kind, **rest):
    return shaped({"kind": kind, "required": True, "options": OPTIONS, **rest})


@pytest.mark.parametrize(
    ("asked", "typed", "value"),
    [
        (field("single_select"), " 1 ", "always"),
        (field("single_select"), "Yes", "once"),
        (field("single_select"), "n", "deny"),
        (field("single_select"), "just NOW", "once"),
        (field("multi_select"), "3, 1,3", ["deny", "always"]),
        (field("boolean"), "N", False),
        (field("boolean", default=False), "", False),
        (field("integer"), "-3", -3),
        (field("number"), "2.5", 2.5),
        (field("text"), " as typed ", " as typed "),
        (field("text", required=False), "", None),
    ],
)
def test_a_typed_line_becomes_the_value_that_the_field_takes(asked, typed, value):
    assert parse(asked, typed) == value


@pytest.mark.parametrize(
    ("kind", "typed", "advice"),
    [
        ("single_select", "", "needs an answer"),
        ("single_select", "0", "1 to 3"),
        ("multi_select", "1,9", "1 to 3"),
        ("boolean", "maybe", "y or n"),
        ("integer", "1.5", "whole number"),
        ("number", "nan", "a number"),
    ],
)
def test_a_line_that_does_not_fit_gets_advice(kind, typed, advice):
    with pytest.raises(ValueError, match=advice):
        parse(field(kind), typed)
