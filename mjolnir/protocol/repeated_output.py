"""Leaving out of a tool call's update the output that its last update gave already. Pure.

Some agents send all of a command's output again each time it grows.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from mjolnir.protocol import Json
from mjolnir.protocol.images import ENCODED_IMAGE

OUTPUT_FIELDS = ("content", "rawOutput", "_meta")
_SHORTEST = 256
_DEEPEST = 6


class Repeat(NamedTuple):
    """The text at `path` begins with what the last update had there, from `start` to `stop`."""

    path: list[str | int]
    start: int
    stop: int


def without_repeats(fields: Json, last: Json) -> tuple[Json, list[Repeat]]:
    output = {name: last[name] for name in OUTPUT_FIELDS if name in last}
    repeats = list(_repeats(fields, output, []))
    for path, start, stop in repeats:
        fields = _replaced(fields, path, _at(fields, path)[stop - start :])
    return fields, repeats


def with_repeats(fields: Json, last: Json, repeats: list[Repeat]) -> Json:
    for path, start, stop in repeats:
        # After a journal was lost, the last update may be another.
        with suppress(LookupError, TypeError):
            fields = _replaced(fields, path, _at(last, path)[start:stop] + _at(fields, path))
    return fields


def _repeats(new: object, old: object, path: list[str | int]) -> Iterator[Repeat]:
    if len(path) > _DEEPEST:
        return
    if isinstance(new, str) and isinstance(old, str):
        # An agent that keeps only the end of the output has dropped some of the start.
        if len(new) >= _SHORTEST and (start := old.find(new[:_SHORTEST])) >= 0:
            length = _shared_length(new, old[start:])
            # The daemon takes an image out of its update, and so needs it whole.
            if not (ENCODED_IMAGE.match(old) or ENCODED_IMAGE.match(new, length)):
                yield Repeat(path, start, start + length)
    elif isinstance(new, dict) and isinstance(old, dict):
        for name in old.keys() & new.keys():
            yield from _repeats(new[name], old[name], [*path, name])
    elif isinstance(new, list) and isinstance(old, list):
        for index in range(min(len(new), len(old))):
            yield from _repeats(new[index], old[index], [*path, index])


def _shared_length(new: str, old: str) -> int:
    """By halving, since comparing one character at a time is slow in Python."""
    low, high = 0, min(len(new), len(old))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if new.startswith(old[low:middle], low) else (low, middle - 1)
    return low


def _at(value: Any, path: list[str | int]) -> Any:
    return _at(value[path[0]], path[1:]) if path else value


def _replaced(value: Any, path: list[str | int], text: str) -> Any:
    if not path:
        return text
    changed = value.copy()
    changed[path[0]] = _replaced(value[path[0]], path[1:], text)
    return changed
