"""Cutting a conversation's items into chunks, each small enough to draw at once. Pure."""

import difflib
import re
from collections.abc import Iterator
from typing import NamedTuple

from mjolnir.client.shapes import Item
from mjolnir.protocol import Json

CHUNK_LENGTH = 2000
_FOLDED_LINES = {"output": 3, "diff": 10}
_FOLDED_WIDTH = 200
_LONGEST_COMPARED = 20_000
_FENCE = re.compile(r" *(`{3,}|~{3,})([^`]{0,40})$")


class Chunk(NamedTuple):
    """`kind` names the way in which it is drawn."""

    kind: str
    text: str
    is_abandoned: bool = False


GAP = Chunk("plain", "")


def cut(text: str, is_markdown: bool) -> list[str]:
    """At a blank line if there is one, and else at a line's end.

    Appending to the last part and cutting that again gives the parts of the longer text.
    A block of code that is cut is opened again in the next part.
    """
    parts, start, opening = [], 0, ""
    while len(opening) + len(text) - start > CHUNK_LENGTH:
        window = opening + text[start : start + CHUNK_LENGTH - len(opening)]
        end, fence = _best_cut(window, is_markdown)
        parts.append(window[:end].removesuffix("\n"))
        start, opening = start + end - len(opening), fence
    return [*parts, opening + text[start:]]


def chunks_of(item: Item, is_unfolded: bool) -> list[Chunk]:
    """Of an item that is replaced when it changes."""
    role, text, body = item.role, item.text, item.body
    if role == "tool":
        return list(_tool(item, is_unfolded))
    kind: str = "markdown" if role == "plan_proposal" else role
    if role == "system" and body.get("outcome", {}).get("kind") not in (None, "cancelled"):
        kind = "failure"
    return [Chunk(kind, part) for part in cut(text, kind == "markdown")]


def attachments_of(item: Item) -> list[Chunk]:
    return [Chunk("output", f"Attached: {each.name}") for each in item.attachments or ()]


def _best_cut(window: str, is_markdown: bool) -> tuple[int, str]:
    """Where, and the line that opens the block of code which goes on after it."""
    fence, marks, offset = "", "", 0
    at_line, at_blank = None, None
    for line in window.split("\n")[:-1]:
        is_useful = offset > CHUNK_LENGTH // 8
        if is_useful and is_markdown and not fence and not line.strip():
            at_blank = offset, ""
        if is_markdown and (found := _FENCE.match(line)):
            if not fence:
                fence, marks = line.strip()[:60] + "\n", found[1]
            elif found[1].startswith(marks) and not found[2].strip():
                fence = ""
        offset += len(line) + 1
        if offset > CHUNK_LENGTH // 8:
            at_line = offset, fence
    at_space = window.rfind(" ", CHUNK_LENGTH // 2) + 1
    return at_blank or at_line or (at_space or len(window), fence)


def _tool(item: Item, is_unfolded: bool) -> Iterator[Chunk]:
    body = item.body
    title, status = str(body.get("title") or "tool call"), body.get("status") or "pending"
    output = item.text.removeprefix(f"{title} [{status}]").strip("\n")
    first, *rest = cut(title, False) if is_unfolded else [_clipped(title.replace("\n", " "))]
    yield Chunk(f"tool {status}", first)
    yield from (Chunk("output", part) for part in rest)
    kind, text = ("diff", edits) if (edits := "\n".join(_edits(body))) else ("output", output)
    if text and is_unfolded:
        yield from (Chunk(kind, part) for part in cut(text, False))
    elif text:
        limit = _FOLDED_LINES[kind]
        yield Chunk(kind, "\n".join(map(_clipped, text.split("\n", limit)[:limit])))
        if (hidden := text.count("\n") + 1 - limit) > 0:
            yield Chunk("output", f"… {hidden:,} more (ctrl+o)")


def _edits(body: Json) -> Iterator[str]:
    """The fields are an agent's, so they may have any shape."""
    content = body.get("content")
    for block in content if isinstance(content, list) else ():
        if isinstance(block, dict) and block.get("type") == "diff":
            old, new = (str(block.get(side) or "") for side in ("oldText", "newText"))
            if old and len(old) + len(new) > _LONGEST_COMPARED:
                yield f"{block.get('path')} (too long to compare here; the diff has it)"
                continue
            lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=1, lineterm=""))
            yield from ("⋮" if line.startswith("@@") else line for line in lines[3:])


def _clipped(line: str) -> str:
    return line if len(line) <= _FOLDED_WIDTH else line[:_FOLDED_WIDTH] + "…"
