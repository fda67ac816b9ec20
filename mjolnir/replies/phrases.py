"""Sets of phrases to look for in folded text."""

from __future__ import annotations

import re
from functools import cached_property


class Phrases:
    """Alternative patterns, compiled on first use: most replies need few of them."""

    def __init__(self, *patterns: str) -> None:
        self._patterns = patterns

    @cached_property
    def _compiled(self) -> re.Pattern[str]:
        # Not \b, which never falls between two words of Chinese or Japanese.
        edge = r"(?:(?<![a-z])|(?![a-z]))"
        return re.compile(f"{edge}(?:{'|'.join(self._patterns)}){edge}")

    def found_in(self, text: str) -> bool:
        return self._compiled.search(text) is not None

    def opens(self, text: str) -> bool:
        return self._compiled.match(text) is not None

    def after_opening(self, text: str) -> str | None:
        match = self._compiled.match(text)
        return text[match.end() :] if match else None


def fold(text: str) -> str:
    """Lower case, with one kind of apostrophe and no bold marks."""
    return text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").replace("**", "")
