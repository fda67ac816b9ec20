"""Reading what an agent sent, where any value may be missing or of any type."""

from __future__ import annotations

import json
from collections.abc import Mapping

_LARGEST_COUNT = 2**53


def value_at(value: object, *path: str) -> object:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: object, *path: str) -> str | None:
    # `value_at`, written out: this runs several times for each line of a transcript.
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return (value.strip() or None) if isinstance(value, str) else None


def items_at(value: object, *path: str) -> list[object]:
    found = value_at(value, *path)
    return found if isinstance(found, list) else []


def object_at(value: object, *path: str) -> dict[str, object]:
    found = value_at(value, *path)
    return found if isinstance(found, dict) else {}


def count_at(value: object, *path: str) -> int | None:
    found = value_at(value, *path)
    return found if type(found) is int and 0 <= found < _LARGEST_COUNT else None


def with_members(text: str | None, members: Mapping[str, object]) -> str:
    """A variable's JSON object, with these last. What is not an object is replaced."""
    try:
        given = object_at(json.loads(text or "{}"))
    except ValueError:
        given = {}
    return json.dumps({**{k: v for k, v in given.items() if k not in members}, **members})
