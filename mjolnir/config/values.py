"""The kinds of value that keys take, beyond TOML's own."""

import os
from collections.abc import Callable
from typing import Annotated, Any, NewType, TypeVar

from mjolnir.locations import IDENTIFIER, IDENTIFIER_RULE

T = TypeVar("T")

# A path on the daemon's machine. Once read, it is absolute.
LocalPath = NewType("LocalPath", str)

_TYPE_NAMES: dict[type, str] = {
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    float: "a decimal number",
    list: "an array",
    dict: "a table",
}


def expect(kind: type[T], value: object) -> T:
    """The message names types alone, since the value may be a secret."""
    if not isinstance(value, kind) or type(value) is not kind:
        given = _TYPE_NAMES.get(type(value), "a date or time")
        raise ValueError(f"must be {_TYPE_NAMES[kind]}, not {given}")
    if kind is str and "\0" in str(value):
        raise ValueError("cannot hold a NUL character")
    return value


def expand_home(text: str, home: str) -> str:
    return home + text[1:] if text == "~" or text.startswith("~/") else text


def local_path(value: object, home: str) -> LocalPath:
    path = expand_home(expect(str, value), home)
    if not os.path.isabs(path):
        raise ValueError(f"must be an absolute path or start with ~/, not {path!r}")
    return LocalPath(os.path.normpath(path))


# An annotation is a rule: it raises ValueError, or returns the value to keep.
Rule = Callable[[Any], object]


def at_least(lowest: int, at_most: int | None = None) -> Rule:
    def rule(number: int) -> int:
        if number < lowest:
            raise ValueError(f"must be at least {lowest}, not {number}")
        if at_most is not None and number > at_most:
            raise ValueError(f"must be at most {at_most}, not {number}")
        return number

    return rule


def not_empty(value: T) -> T:
    if not value:
        raise ValueError("cannot be empty")
    return value


def identifier(text: str) -> str:
    if not IDENTIFIER.match(text):
        raise ValueError(f"is not a usable id: an id is {IDENTIFIER_RULE}")
    return text


def one_word(text: str) -> str:
    """For a value that becomes an argument of ssh or a container engine."""
    if text.startswith("-") or text.split() != [text]:
        raise ValueError(f"must be one word that does not start with '-', not {text!r}")
    return text


Name = Annotated[str, not_empty]
Word = Annotated[str, one_word]
Positive = Annotated[int, at_least(1)]
