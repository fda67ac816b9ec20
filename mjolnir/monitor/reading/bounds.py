"""The size limits of a reading, whatever the length of its transcript."""

from typing import TypeVar

T = TypeVar("T")

MOST_ENTRIES = 200


def remember(entries: dict[str, T], key: str, value: T, limit: int = MOST_ENTRIES) -> None:
    """Past the limit, the entry that was added first is forgotten."""
    entries[key] = value
    if len(entries) > limit:
        del entries[next(iter(entries))]


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def one_line(text: str, length: int) -> str:
    return clip(" ".join(text[: length * 10].split()), length)
