"""A person's comments on a session's changes, and the prompt that they become. Pure."""

import re
from collections.abc import Iterable
from typing import Literal

from attrs import frozen


@frozen
class CommentedLines:
    """Lines of a file, numbered as it is (`new`) or, if they were removed, as it was (`old`).

    `quote` is the code. `turn_id` is set if the numbers are from the diff of one turn.
    """

    path: str
    first: int
    last: int
    side: Literal["new", "old"] = "new"
    quote: str = ""
    turn_id: int | None = None


@frozen
class Comment:
    """One without `lines` is about the work as a whole.

    While it `is_sending` it may have reached the agent, so it can only be sent again.
    """

    id: str
    text: str
    lines: CommentedLines | None = None
    is_sending: bool = False


def review_prompt(comments: Iterable[Comment]) -> str:
    """Those on the whole work come first, and then each file's from the top."""
    sections = (
        f"{_quoted(each.lines)}\n{each.text}" if each.lines else each.text
        for each in sorted(comments, key=_place)
    )
    return "\n\n".join(["I have reviewed your changes. Please address these comments.", *sections])


def _place(comment: Comment) -> tuple[str, int]:
    return (comment.lines.path, comment.lines.first) if comment.lines else ("", 0)


def _quoted(lines: CommentedLines) -> str:
    first, last = lines.first, lines.last
    heading = f"## {lines.path}, " + (f"line {first}" if first == last else f"lines {first}-{last}")
    if lines.side == "old":
        heading += " before your change"
    if lines.turn_id is not None:
        heading += " (numbered as in one turn's diff, so the code may have moved since)"
    # The code cannot close a fence that is longer than any of its own.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", lines.quote))])
    return f"{heading}\n{fence}\n{lines.quote}\n{fence}" if lines.quote else heading
