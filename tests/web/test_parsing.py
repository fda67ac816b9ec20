import json
from contextlib import suppress
from typing import Any, Literal

import pytest
from attrs import field, frozen, validators
from hypothesis import given
from hypothesis import strategies as st

from mjolnir.model.errors import Invalid
from mjolnir.web.parsing import parse_body, parse_query


@frozen
class Wait:
    timeout: int = field(default=30, validator=validators.le(3600))
    until: str = field(default="idle", validator=validators.in_(["idle"]))


@frozen
class Prompt:
    text: str
    queue: bool = False
    wait: Wait | None = None
    mode: Literal["ask", "yolo"] | None = None
    tags: tuple[str, ...] = ()
    budget: float | None = None
    content: dict[str, Any] | None = None
    choice: str | int | tuple[str, ...] | None = None

    def __attrs_post_init__(self):
        if not self.text:
            raise Invalid("the prompt is empty", code="empty")


@frozen
class Filter:
    limit: int = 10
    all: bool | None = None
    role: tuple[Literal["user", "agent"], ...] = ()
    name: str | None = None


def parse(body):
    return parse_body(body, Prompt)


def test_a_body_becomes_its_class():
    body = b'{"text": "\\ud83d\\ude00", "wait": {"timeout": 5}, "tags": ["a"], "choice": ["b"]}'
    assert parse(body) == Prompt("😀", wait=Wait(5), tags=("a",), choice=("b",))


def test_null_stands_for_an_absent_optional_field():
    assert parse(b'{"text": "a", "queue": null, "tags": null}') == Prompt("a")


@pytest.mark.parametrize("body", [b"", b"\r\n", b"\xef\xbb\xbf{}\r\n"])
def test_an_empty_body_or_a_byte_order_mark_changes_nothing(body):
    assert parse_body(body, Wait) == Wait()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"{", "not valid JSON"),
        (b"\xff", "not UTF-8"),
        (b"[]", "the request body must be a JSON object"),
        (b"null", "the request body must be a JSON object"),
        (b"{}", "the field 'text' is required"),
        (b'{"text": null}', "'text' must be a string"),
        (b'{"text": ""}', "the prompt is empty"),
        (b'{"text": "\\ud800"}', "'text' is not valid Unicode"),
        (b'{"txet": "a"}', "unknown field 'txet'; did you mean 'text'?"),
        (b'{"\\ud800": null}', "the known ones are text, queue"),
        pytest.param(b"[" * 100_000, "nested more than 64 deep", id="deep"),
        pytest.param(b"9" * 5000, "more than 64 bits", id="digits"),
    ],
)
def test_a_bad_body_is_explained(body, message):
    with pytest.raises(Invalid) as caught:
        parse(body)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"queue": 1}, "'queue' must be true or false"),
        ({"wait": {"timeout": True}}, "'wait.timeout' must be an integer"),
        ({"wait": {"timeout": "5"}}, "'wait.timeout' must be an integer"),
        ({"wait": {"timeout": 1.5}}, "'wait.timeout' must be an integer"),
        ({"wait": {"timeout": 2**63}}, "'wait.timeout' is out of range"),
        ({"wait": {"timeout": 3601}}, "'timeout' must be <= 3600"),
        ({"wait": {"until": "x"}}, "'until' must be in ['idle']"),
        ({"wait": {"timout": 1}}, "unknown field 'wait.timout'; did you mean 'wait.timeout'?"),
        ({"mode": "x"}, "'mode' must be 'ask' or 'yolo'"),
        ({"mode": []}, "'mode' must be 'ask' or 'yolo'"),
        ({"tags": "ab"}, "'tags' must be an array"),
        ({"tags": ["a", 1]}, "'tags[1]' must be a string"),
        ({"budget": float("nan")}, "'budget' must be a finite number"),
        ({"choice": {}}, "'choice' must be a string or an integer or an array"),
        ({"content": {"a": [{"\ud800": 1}]}}, "'content.a' is not valid Unicode"),
        ({"content": {"a": [10**400]}}, "'content.a' is out of range"),
        ({"content": {"a": json.loads("[" * 70 + "]" * 70)}}, "'content.a' is nested more than"),
    ],
)
def test_a_bad_field_is_named(fields, message):
    with pytest.raises(Invalid) as caught:
        parse(json.dumps({"text": "a", **fields}).encode())
    assert str(caught.value).startswith(message)


_NAMES = st.sampled_from(["wait", "timeout", "mode", "tags", "budget", "content", "choice"])
_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(_NAMES, values, max_size=3),
    max_leaves=6,
)


@given(_NAMES, _VALUES)
def test_any_json_is_either_read_or_refused(name, value):
    with suppress(Invalid):
        assert parse(json.dumps({"text": "a", name: value}).encode()).text == "a"


def test_a_query_becomes_its_class():
    query = {b"limit": [b"-5"], b"all": [b"false"], b"role": [b"user", b"agent"], b"name": [b"7"]}
    assert parse_query(query, Filter) == Filter(-5, False, ("user", "agent"), "7")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({b"limit": [b"1_0"]}, "'limit' must be an integer"),
        ({b"limit": [b""]}, "'limit' must be an integer"),
        ({b"limit": [b"9" * 30]}, "'limit' is out of range"),
        ({b"limit": [b"1", b"2"]}, "'limit' may be given only once"),
        ({b"all": [b"yes"]}, "'all' must be true or false"),
        ({b"role": [b"robot"]}, "'role' must be 'user' or 'agent'"),
        ({b"limt": [b"1"]}, "unknown query parameter 'limt'; did you mean 'limit'?"),
        ({b"name": [b"\xff"]}, "not UTF-8"),
    ],
)
def test_a_bad_query_is_explained(query, message):
    with pytest.raises(Invalid) as caught:
        parse_query(query, Filter)
    assert message in str(caught.value)
