"""Saying what is wrong with a file, and where."""

import difflib
import json
import re
from collections.abc import Iterable

Key = tuple[str | int, ...]


class ConfigError(Exception):
    """Everything that is wrong, one problem to a line."""


class BadKey(ValueError):
    """A rule of a table that one of its keys breaks."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.name = name


class Problems:
    """The errors and warnings of one file."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._errors: list[str] = []
        self.warnings: list[str] = []

    def error(self, key: Key, message: str) -> None:
        self._errors.append(f"{self._file}: {spell(key)} {message}")

    def warn(self, key: Key, message: str) -> None:
        self.warnings.append(f"{self._file}: {spell(key)} {message}")

    def unused(self, key: Key) -> None:
        self.warn(key, "has no effect in this version of Mjolnir")

    def raise_errors(self) -> None:
        if self._errors:
            raise ConfigError("\n".join(self._errors))


def spell(key: Key) -> str:
    """A key as TOML writes it."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{_quoted(part)}" for part in key)
    return "".join(parts).removeprefix(".")


def suggestion(given: str, known: Iterable[str]) -> str:
    """The nearest known name, or all of them if none is near."""
    names = sorted(known)
    if nearest := difflib.get_close_matches(given.lower()[:100], names, n=1, cutoff=0.5):
        return f"did you mean {nearest[0]!r}?"
    return f"choose from {', '.join(names)}"


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name)
