"""Reading the unticked items of a Markdown checklist. Pure."""

import re
from collections import Counter
from textwrap import dedent

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_UNTICKED = re.compile(r"\[\s?\](?:\s+|$)")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_INDENT = re.compile(r"(?m)^[^\S\n]+")
# As it is typed or pasted: with no space before the box, or one that Markdown does not count.
_LOOSE_BULLET = re.compile(r"(?m)^([ \t>]*(?:[-*+]|\d+[.)]))[^\S\n\t ]* ?(?=\[[\sxX]\]\s)")
_QUOTE_MARKS = re.compile(r"(?m)^ {0,3}(?:> ?)+")


def unticked_items(text: str) -> list[str]:
    """Each comes with all that is nested under it. Two that read alike get their headings."""
    text = _INDENT.sub(lambda found: found[0].replace("\xa0", " "), _COLOURS.sub("", text))
    text = _LOOSE_BULLET.sub(r"\1 ", text)
    lines, found, heading = text.split("\n"), [], ""
    pending = [SyntaxTreeNode(MarkdownIt("commonmark").parse(text))]
    while pending:
        node = pending.pop()
        if node.type == "heading":
            heading = node.children[0].content
        if node.type == "list_item" and (item := _text_of(node, lines)) is not None:
            found += [(heading, item)] if item else []
        else:
            pending += reversed(node.children)
    counts = Counter(item for _, item in set(found))
    return [f"{above}: {item}" if counts[item] > 1 and above else item for above, item in found]


def _text_of(item: SyntaxTreeNode, lines: list[str]) -> str | None:
    first = item.children[0] if item.children else None
    if first is None or first.type != "paragraph" or not (first.map and item.map):
        return None
    opening = first.children[0].content
    if not (box := _UNTICKED.match(opening)):
        return None
    words = "\n".join(line.strip() for line in opening[box.end() :].split("\n"))
    rest = "\n".join(lines[first.map[1] : item.map[1]])
    if lines[item.map[0]].lstrip().startswith(">"):
        rest = _QUOTE_MARKS.sub("", rest)
    return f"{words}\n{dedent(rest)}".strip()
