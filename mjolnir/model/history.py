"""The points in a session that it can be rewound to, and what rewinds have abandoned. Pure."""

from collections.abc import Iterable, Iterator
from typing import Literal

from attrs import evolve, frozen

from mjolnir.model.transcript import Item
from mjolnir.model.turns import Turn
from mjolnir.protocol import Json

# Each is a stretch of the transcript's positions: its first, and the one after its last.
Stretches = tuple[tuple[int, int], ...]

# How the agent got its conversation back: by its own means, by having its home put back, or as a
# summary in a new conversation. With `none` there was nothing earlier for it to remember.
Recall = Literal["native", "home", "summary", "none"]


@frozen
class Point:
    """A moment between turns: the files, and what the agent remembered."""

    position: int
    files: Json | None = None  # A `FilesSnapshot`, unless they were not recorded.
    native_id: str | None = None  # Unless the conversation was still empty.
    message_id: str | None = None  # Of the agent's last message, if that ended the turn before.
    cleared_at: int = 0
    abandoned: Stretches = ()
    # Where a rewind began: the branches that it moved, by repository.
    branches: Json | None = None


@frozen
class LastRewind:
    """`undo` is where it began. A fork has none, since that is its parent."""

    command_id: str
    position: int
    undo: Point | None = None


@frozen
class TurnRecord:
    """A turn, with the start of its prompt and the files on either side of it."""

    turn: Turn
    prompt: str
    before: Point | None
    after: Json | None
    changed: Json | None  # `ChangedFiles`


def is_abandoned(position: int, abandoned: Stretches) -> bool:
    return any(first <= position < end for first, end in abandoned)


def marked(items: Iterable[Item], abandoned: Stretches) -> tuple[Item, ...]:
    return tuple(
        evolve(item, abandoned=True) if is_abandoned(item.position, abandoned) else item
        for item in items
    )


def remembered(items: Iterable[Item], abandoned: Stretches) -> Iterator[Item]:
    """Those that belong to the conversation as it now stands. A rewind is no part of that."""
    for item in items:
        if not is_abandoned(item.position, abandoned) and item.body.get("divider") != "rewound":
            yield item
