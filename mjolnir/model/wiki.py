"""The search index's entries and queries. Pure."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from attrs import frozen

from mjolnir.model.errors import Invalid

Standing = Literal["mine", "archived", "native"]

MOST_QUERY_CHARACTERS = 1000
_MOST_TERMS = 32
_SHORTEST_PREFIX = 3
_SEARCHED_CHARACTERS = 2**24
_MESSAGE_CHARACTERS = 2**20
_OUTPUT_CHARACTERS = 2000

# Chinese and Japanese put no space between words, so each character counts as one.
_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
_EACH_UNSPACED = re.compile(f"(?=[{_UNSPACED}])|(?<=[{_UNSPACED}])")
_LETTER = rf"[^\W_{_UNSPACED}]"
_WORD = re.compile(rf"{_LETTER}+|[^\W_]")
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


@frozen(kw_only=True)
class WikiEntry:
    id: str
    standing: Standing
    # "mjolnir", or the name of a watched agent.
    tool: str
    title: str
    project: str
    started_ms: int
    updated_ms: int
    messages: int = 0
    preview: str = ""
    path: str | None = None
    native_id: str | None = None
    profile_id: str | None = None
    target_id: str | None = None
    harness: str | None = None
    # What a restored session works on: a bundle, or a directory here or on an SSH machine.
    bundle_id: str | None = None
    directory: str | None = None
    machine_id: str | None = None
    in_place: bool = False
    # What the source looked like when it was last read, and where that reading stopped.
    stamp: str = ""
    cursor: str = ""
    # For a sub-agent, whose conversation is forgotten with its parent's.
    parent_id: str | None = None


@frozen
class Message:
    """A later one with the same position and key replaces it."""

    position: int
    key: str
    role: str
    text: str

    @classmethod
    def of(cls, position: int, key: str, role: str, text: str) -> "Message":
        limit = _OUTPUT_CHARACTERS if role in ("tool", "terminal") else _MESSAGE_CHARACTERS
        return cls(position, key, role, storable(_COLOUR.sub("", clipped(text, limit))))


def storable(text: str) -> str:
    """SQLite refuses a lone surrogate, and its text functions stop at a NUL."""
    whole = text.encode(errors="replace").decode().replace("\0", " ")
    return unicodedata.normalize("NFC", whole)


def clipped(text: str, limit: int) -> str:
    """Its start and its end."""
    gap = " […] "
    half = max(limit - len(gap), 2) // 2
    return text if len(text) <= limit else text[:half] + gap + text[-half:]


def document(texts: Iterable[str]) -> str:
    """What the index is given. It must be given the same again to forget it, so this is format."""
    kept, room = [], _SEARCHED_CHARACTERS
    for text in texts:
        kept.append(_spaced(text[:room]))
        if (room := room - len(text)) <= 0:
            break
    return "\n".join(kept)


def _spaced(text: str) -> str:
    return text if text.isascii() else _EACH_UNSPACED.sub(" ", text)


@frozen
class Term:
    """Words that must stand together, as those of `parse_args.py` do."""

    words: tuple[str, ...]
    is_prefix: bool

    @property
    def expression(self) -> str:
        return f'"{" ".join(self.words)}"' + "*" * self.is_prefix

    @property
    def like(self) -> str:
        """For SQL, whose LIKE folds only ASCII. It lets through at least what `pattern` does."""
        longest = max(self.words, key=len)
        return "%" + "".join(each if each.isascii() else "_" for each in longest) + "%"

    @property
    def pattern(self) -> str:
        first, last = (re.match(_LETTER, each) for each in (self.words[0], self.words[-1]))
        ending = f"{_LETTER}*" if self.is_prefix else f"(?!{_LETTER})"
        middle = r"[\W_]*".join(self.words)
        return f"{f'(?<!{_LETTER})' if first else ''}{middle}{ending if last else ''}"


@frozen(slots=False)
class Query:
    """Only letters and digits reach the index, so nothing typed can be an operator."""

    terms: tuple[Term, ...]
    is_blank: bool

    @classmethod
    def of(cls, text: str) -> "Query":
        typed = [words for each in storable(text).split() if (words := _WORD.findall(each))]
        if len(text) > MOST_QUERY_CHARACTERS or len(typed) > _MOST_TERMS:
            raise Invalid(
                f"a search has at most {_MOST_TERMS} words and {MOST_QUERY_CHARACTERS} characters"
            )
        terms = (
            Term(tuple(words), words is typed[-1] and len(words[-1]) >= _SHORTEST_PREFIX)
            for words in typed
        )
        return cls(tuple(terms), is_blank=not text.strip())

    @property
    def expression(self) -> str:
        return " ".join(term.expression for term in self.terms)

    @cached_property
    def finder(self) -> re.Pattern[str]:
        """It finds any one of the terms."""
        return re.compile("|".join(term.pattern for term in self.terms) or "(?!)", re.IGNORECASE)
