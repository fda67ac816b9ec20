"""Colours, marks and short forms that every part of the dashboard shares."""

import time
from functools import cache
from typing import Any, NamedTuple

from rich.text import Text
from textual.app import App
from textual.color import Color
from textual.content import Content
from textual.theme import Theme

from mjolnir.cli.display.output import one_line

THEMES = (
    Theme(
        "dark",
        primary="#7aa2f7",
        accent="#7aa2f7",
        success="#9ece6a",
        warning="#e0af68",
        error="#f7768e",
        foreground="#d5d9e5",
        background="#14161d",
        surface="#1c1f29",
        panel="#262a38",
    ),
    Theme(
        "light",
        primary="#2e59c9",
        accent="#2e59c9",
        success="#2b7a35",
        warning="#9a5b00",
        error="#c02a3f",
        foreground="#23262f",
        background="#fbfbfc",
        surface="#f0f1f5",
        panel="#e1e4ec",
        dark=False,
    ),
)

_LONGEST_LABEL = 300


class Palette(NamedTuple):
    """Each is a colour as Rich takes it."""

    text: str
    muted: str
    accent: str
    good: str
    caution: str
    bad: str
    raised: str
    chosen: str
    is_dark: bool

    def mark(self, state: str) -> Text:
        """Each state has a shape too, for those who cannot tell the colours apart."""
        marks = {
            "waiting": ("◆", self.caution),
            "error": ("✗", self.bad),
            "working": ("●", self.accent),
            "ready": ("✓", self.good),
        }
        return Text.assemble(marks.get(state, ("○", self.muted)))

    def of_percent(self, percent: float) -> str:
        return self.bad if percent >= 90 else self.caution if percent >= 60 else self.muted


def palette_of(app: App[Any]) -> Palette:
    theme = app.current_theme
    colours = theme.foreground, theme.background, theme.primary
    return _palette(*colours, theme.success, theme.warning, theme.error, is_dark=theme.dark)


@cache
def _palette(*colours: str, is_dark: bool) -> Palette:
    text, ground, accent, good, caution, bad = map(Color.parse, colours)
    shades = ground.blend(text, 0.08), ground.blend(accent, 0.2)
    mixed = text, ground.blend(text, 0.64), accent, good, caution, bad, *shades
    return Palette._make([*(each.hex6 for each in mixed), is_dark])


def line(text: str) -> str:
    """Someone else's words, on one line and without control characters."""
    return one_line(text[: 4 * _LONGEST_LABEL], _LONGEST_LABEL)


def label(text: str) -> Content:
    """The same, for where Textual would read a string as markup."""
    return Content(line(text))


def joined(*facts: object) -> str:
    return line(" · ".join(str(each) for each in facts if each))


def age(since_ms: float) -> str:
    seconds = time.time() - since_ms / 1000
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f}{unit}"
    return "now"


def dollars(amount: float | None) -> str:
    return f"${amount:,.2f}" if amount and amount >= 0.005 else ""


def spread(left: Text, right: Text, width: int) -> Text:
    """One line of exactly this width. The left part gives way."""
    left = left.copy()
    left.truncate(max(width - right.cell_len - bool(right), 1), overflow="ellipsis", pad=True)
    return Text.assemble(left, " " * bool(right), right, no_wrap=True, overflow="crop", end="")
