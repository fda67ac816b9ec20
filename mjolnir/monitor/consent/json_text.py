"""Changing one value in JSON, which may have comments, and no other character of it."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Path = Sequence[str | int]

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|(//[^\r\n]*|/\*.*?\*/)|/\*.*', re.DOTALL)
_SPACE = re.compile(r"\s*")
_INDENT = re.compile(r"\n([ \t]+)\S")
_DECODER = json.JSONDecoder()


class Malformed(Exception):
    """Its message never quotes the file, which may hold secrets."""


class _Item(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


def load(text: str) -> dict[str, Any]:
    try:
        value = json.loads(_without_comments(text) if text.strip() else "{}")
    except ValueError as error:
        raise Malformed(str(error)) from None
    if not isinstance(value, dict):
        raise Malformed("it must hold a JSON object")
    return value


def append(text: str, path: Sequence[str], value: object) -> str:
    """Add to the list at `path`, making it and its parents if need be."""
    found: Any = load(text)
    for depth, key in enumerate(path, 1):
        if found.get(key) is None:
            value = [value]
            for name in reversed(path[depth:]):
                value = {name: value}
            return put(text, path[:depth], value)
        found = found[key]
        kind, noun = (list, "a list") if depth == len(path) else (dict, "an object")
        if not isinstance(found, kind):
            raise Malformed(f"{'.'.join(path[:depth])} must be {noun}")
    return put(text, [*path, len(found)], value)


def put(text: str, path: Path, value: object) -> str:
    """Replace the value at `path`, or else add it last in its parent."""
    newline = newline_of(text)
    if not text.strip():
        text = "{}" + newline
    bare = _without_comments(text)
    opening, items, closing = _parent(bare, path)
    unit = match[1] if (match := _INDENT.search(bare)) else "  "
    old = _named(items, path[-1])
    is_inline = bool(items) and "\n" not in text[opening:closing]
    margin = _margin(bare, (old or items[-1]).start) if items else _margin(bare, opening) + unit
    written = json.dumps(value, indent=None if is_inline else unit).replace("\n", newline + margin)
    if old:
        return text[: old.value_start] + written + text[old.end :]
    if isinstance(path[-1], str):
        written = f"{json.dumps(path[-1])}: {written}"
    written = (" " if is_inline else newline + margin) + written
    last = len(text[:closing].rstrip())
    if items:
        end = items[-1].end
        return f"{text[:end]},{text[end:last]}{written}{text[last:]}"
    return text[:last] + written + newline + _margin(bare, opening) + text[closing:]


def drop(text: str, path: Path) -> str:
    bare = _without_comments(text)
    opening, items, closing = _parent(bare, path)
    item = _named(items, path[-1])
    assert item is not None
    before, after = text[: item.start].rstrip(), text[item.end :]
    if item is not items[-1]:
        comma = bare.index(",", item.end)
        after = text[item.end : comma] + text[comma + 1 :]
    elif len(items) > 1:
        comma = bare.index(",", items[-2].end)
        before = before[:comma] + before[comma + 1 :]
    elif len(before) == opening + 1 and not text[item.end : closing].strip():
        after = text[closing:]
    last = len(text[: item.start].rstrip())
    # The line of a comment before it must still end.
    if bare[last - 1] == " " and not after.startswith(("\r", "\n")):
        before += text[last : item.start]
    return before + after


def has_comments(text: str, path: Path) -> bool:
    bare = _without_comments(text)
    item = _named(_parent(bare, path)[1], path[-1])
    return item is not None and bare[item.start : item.end] != text[item.start : item.end]


def newline_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _without_comments(text: str) -> str:
    """Each becomes spaces, so every position stays the same."""
    return _STRING_OR_COMMENT.sub(
        lambda match: re.sub(r"[^\n]", " ", match[0]) if match[1] else match[0], text
    )


def _parent(bare: str, path: Path) -> tuple[int, list[_Item], int]:
    """Where it opens, what it holds, and where it closes."""
    opening = _skip(bare, 0)
    items, closing = _items(bare, opening)
    for key in path[:-1]:
        item = _named(items, key)
        assert item is not None
        opening = item.value_start
        items, closing = _items(bare, opening)
    return opening, items, closing


def _items(bare: str, opening: int) -> tuple[list[_Item], int]:
    items: list[_Item] = []
    at = _skip(bare, opening + 1)
    while bare[at] not in "]}":
        key, start = len(items), at
        if bare[opening] == "{":
            key, at = _DECODER.raw_decode(bare, at)
            at = _skip(bare, bare.index(":", at) + 1)
        end = _DECODER.raw_decode(bare, at)[1]
        items.append(_Item(key, start, at, end))
        at = _skip(bare, end)
        if bare[at] == ",":
            at = _skip(bare, at + 1)
    return items, at


def _named(items: Sequence[_Item], key: str | int) -> _Item | None:
    """Of a repeated key, the last counts."""
    return next((item for item in reversed(items) if item.key == key), None)


def _skip(bare: str, at: int) -> int:
    match = _SPACE.match(bare, at)
    assert match is not None
    return match.end()


def _margin(bare: str, at: int) -> str:
    line = bare[bare.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]
