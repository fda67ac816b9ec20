import json

import pytest

from mjolnir.protocol.json_values import MAX_NESTING, parse_object


def nested(depth, core):
    return '{"a":' * depth + core + "}" * depth


def test_only_what_is_nested_past_the_limit_is_dropped():
    at_limit = nested(MAX_NESTING, '"[{\\"[["')
    assert parse_object(at_limit.encode()) == json.loads(at_limit)
    past = f'{{"deep": {nested(10_000, "1")}, "after": [2]}}'
    expected = {"deep": json.loads(nested(MAX_NESTING - 1, "null")), "after": [2]}
    assert parse_object(past.encode()) == expected


@pytest.mark.parametrize(
    "line",
    [b"", b"42", b"[]", b"{", b"[" * 10**5, b"]" * 10**4 + b"[" * 10**4, b'{"' * 10**4],
    ids=len,
)
def test_anything_but_an_object_is_nothing(line):
    assert parse_object(line) is None


def test_integers_that_fit_64_bits_stay_exact():
    line = json.dumps({"in": [2**63 - 1, -(2**63)], "out": 2**63})
    parsed = parse_object(line.encode())
    assert parsed["in"] == [2**63 - 1, -(2**63)]
    assert isinstance(parsed["out"], float)
