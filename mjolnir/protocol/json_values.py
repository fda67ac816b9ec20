"""Reading JSON that may hold anything, into values that any JSON library takes back."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from typing import Any, TypeVar, cast

from mjolnir.protocol import Json

MAX_NESTING = 100

_Fields = TypeVar("_Fields", bound=Mapping[str, object])
_STRUCTURE = re.compile(r'["\[\]{}]')


def parse_object(line: bytes) -> Json | None:
    """The object on a line, if that is what it holds.

    Bytes that are not UTF-8 become U+FFFD, and an integer past 64 bits becomes a float. A number
    that is not finite, and whatever is nested past the limit, becomes null.
    """
    text = line.decode("utf-8", "replace")
    try:
        if text.count("{") + text.count("[") > MAX_NESTING:
            text = _without_deep_parts(text)
        value = _DECODER.decode(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: object) -> list[Json]:
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def as_number(value: object) -> float | None:
    return value if isinstance(value, (int, float)) and not isinstance(value, bool) else None


def as_count(value: object) -> int | None:
    number = as_number(value)
    return int(number) if number is not None and 0 <= number < 2**63 else None


def present(**fields: object) -> Json:
    """The fields that have a value."""
    return without_nulls(fields)


def without_nulls(fields: _Fields) -> _Fields:
    return cast("_Fields", {name: value for name, value in fields.items() if value is not None})


def _float(literal: str) -> float | None:
    number = float(literal)
    return number if math.isfinite(number) else None


def _integer(literal: str) -> float | None:
    # Checking the length first matters: int() takes quadratic time.
    if len(literal) <= 20 and -(2**63) <= (number := int(literal)) < 2**63:
        return number
    return _float(literal)


_DECODER = json.JSONDecoder(parse_float=_float, parse_int=_integer, parse_constant=_float)


def _without_deep_parts(text: str) -> str:
    kept: list[str] = []
    depth = position = keep_from = 0
    while found := _STRUCTURE.search(text, position):
        position = found.end()
        if found.group() == '"':
            _, position = _DECODER.raw_decode(text, found.start())
        elif found.group() in "[{":
            depth += 1
            if depth == MAX_NESTING + 1:
                kept += text[keep_from : found.start()], "null"
                keep_from = len(text)
        else:
            depth -= 1
            if depth == MAX_NESTING:
                keep_from = position
    return "".join([*kept, text[keep_from:]])
