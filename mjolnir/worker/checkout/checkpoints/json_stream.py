"""Reading a JSON document in pieces, so that each part can be checked before the next is read."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

# The longest value that is decoded at once, in characters. Only an array or object may be longer.
_WINDOW = 2**20
_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class LongArray:
    """An array that is read as it is iterated, once."""

    def __init__(self, items: Iterator[Any]) -> None:
        self._items = items

    def __iter__(self) -> Iterator[Any]:
        return self._items


class LongObject:
    """An object that is read as its items are iterated, once."""

    def __init__(self, pairs: Iterator[tuple[Any, Any]]) -> None:
        self._pairs = pairs

    def items(self) -> Iterator[tuple[Any, Any]]:
        return self._pairs


class JsonStream:
    """A JSON document read in order: each long value to its end before what follows it."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces = iter(pieces)
        self._text = ""
        self._at = 0

    def value(self) -> Any:
        opening = self._peek()
        try:
            value, self._at = _DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError:
            if opening == "[":
                return LongArray(self.value() for _ in self._members("]"))
            if opening == "{":
                return LongObject(self._pair() for _ in self._members("}"))
            raise
        return value

    def end(self) -> None:
        self._take("")

    def _members(self, closing: str) -> Iterator[None]:
        self._at += 1
        while self._peek() != closing:
            yield
            if self._peek() != closing:
                self._take(",")
        self._take(closing)

    def _pair(self) -> tuple[Any, Any]:
        key = self.value()
        self._take(":")
        return key, self.value()

    def _take(self, expected: str) -> None:
        if (found := self._peek()) != expected:
            raise ValueError(f"{found!a} is out of place in its JSON")
        self._at += len(expected)

    def _peek(self) -> str:
        """The next character that is not a space. A whole window of text then lies ahead."""
        while True:
            space = _SPACE.match(self._text, self._at)
            self._at = space.end() if space else self._at
            if len(self._text) - self._at >= _WINDOW or not (piece := next(self._pieces, "")):
                return self._text[self._at : self._at + 1]
            self._text, self._at = self._text[self._at :] + piece, 0
