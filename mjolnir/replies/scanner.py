"""Splits the end of a Markdown reply into sentences. It finds things and decides nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from mjolnir.replies.phrases import Phrases, fold

TAIL_LENGTH = 3000

# A "quoted" block is shown rather than said: a line of code, of a block quote or of a table.
BlockKind = Literal["prose", "item", "heading", "quoted"]

# Stands for inline code, a quotation or an address.
MASK = "\N{OBJECT REPLACEMENT CHARACTER}"

_FENCE = re.compile(r"\s*(?:(?:[-*+]|\d{1,3}[.)]) )?(```+(?!.*`)|~~~+)(.*)")
_COMMENT = re.compile(r"<!--[^>]*-->")
_MARKER = re.compile(r"(?P<item>[-*+•]|\d{1,3}[.)]|[a-z]\))\s+|#{1,6}\s+")
_NOT_SAID = re.compile(
    r"``[^`]*(?:`[^`]+)?``|`[^`]*`"
    r'|"[^"]*"|„[^„“”]*[“”]|“[^“”]*”|«[^«»]*»|「[^「」]*」'
    r"|(?<!\w)['\u2018](?:[^'\u2018]|(?<=\w)'(?=\w)){1,200}'(?!\w)"
    r"|https?://\S*[^\s.,?!)]"
)
_EMPHASIS = re.compile(r"\*|(?<!\w)_{1,2}|_{1,2}(?!\w)")
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.)\s+|(?<=[。\uff01\uff1f])")
_QUESTION_END = re.compile(r"[?\uff1f؟][!) ]{0,3}$")
_WORD = re.compile(rf"[\w{MASK}]")


class Sentence(NamedTuple):
    text: str
    """Folded, and with a `MASK` for whatever it only mentions. Empty for an exhibit."""
    block: BlockKind

    @property
    def is_question(self) -> bool:
        return _QUESTION_END.search(self.text[-4:]) is not None

    @property
    def introduces(self) -> bool:
        return self.text.endswith(":") or ": " in self.text or "\uff1a" in self.text

    def has(self, cue: Phrases) -> bool:
        return cue.found_in(self.text)


def scan(message: str, tail_length: int = TAIL_LENGTH) -> list[Sentence]:
    """The sentences in the last `tail_length` characters, in order."""
    lines = fold(message[-tail_length:]).splitlines()
    is_clipped = len(message) > tail_length
    fence = _fence_left_open(lines) if is_clipped else None
    sentences: list[Sentence] = []
    for line in lines:
        match = _FENCE.match(line)
        if fence is None and match:
            fence = match[1]
        elif fence is None:
            sentences += _sentences_of(line)
        elif match and match[1].startswith(fence) and not match[2].strip():
            fence = None
        else:
            sentences.append(Sentence("", "quoted"))
    return sentences


def _fence_left_open(lines: list[str]) -> str | None:
    """A tail began inside a code block if it has a closing fence too many."""
    fences = [match for match in map(_FENCE.match, lines) if match]
    return fences[0][1] if len(fences) % 2 and not fences[0][2].strip() else None


def _sentences_of(line: str) -> Iterator[Sentence]:
    text = _COMMENT.sub("", line).strip()
    block: BlockKind = "prose"
    if marker := _MARKER.match(text):
        block = "item" if marker["item"] else "heading"
        text = text[marker.end() :]
    elif text and line.startswith(("    ", "\t")):
        block = "quoted"
    if block == "quoted" or text.startswith((">", "|")):
        yield Sentence("", "quoted")
        return
    text = _EMPHASIS.sub("", _NOT_SAID.sub(MASK, text))
    for part in _SENTENCE_BREAK.split(text):
        if _WORD.search(part):
            yield Sentence(part.strip(), block)
