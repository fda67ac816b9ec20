"""The scrolling view of a conversation. Only what is in view is ever drawn."""

from collections.abc import Iterator
from itertools import islice
from typing import ClassVar, NamedTuple

from rich.style import Style
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from mjolnir.dashboard.chunks import Chunk
from mjolnir.dashboard.drawing import draw
from mjolnir.dashboard.style import palette_of
from mjolnir.dashboard.transcript import ChunkPosition, LoadedTranscript

_WHEEL_LINES = 3
_KEPT_ITEMS = 1024


class LinePosition(NamedTuple):
    spot: ChunkPosition
    line: int


Row = tuple[LinePosition, Strip]


class TranscriptView(Widget, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("home", "oldest", show=False),
        Binding("end", "newest", show=False),
    ]

    class Moved(Message):
        def __init__(self, wants_earlier: bool) -> None:
            super().__init__()
            self.wants_earlier = wants_earlier

    def __init__(self) -> None:
        super().__init__()
        self.transcript = LoadedTranscript()
        # A shell's output is not Markdown.
        self.is_prose = True
        self._top: LinePosition | None = None
        self._rows: list[Row] | None = None

    @property
    def is_following(self) -> bool:
        return self._top is None

    def show(self, transcript: LoadedTranscript) -> None:
        self.transcript, self._top = transcript, None
        self.redraw()

    def redraw(self) -> None:
        if self.is_following and len(self.transcript.entries) > 2 * _KEPT_ITEMS:
            self.transcript.keep_last(_KEPT_ITEMS)
        self._rows = None
        self.refresh()

    def action_move(self, lines: int) -> None:
        if not (rows := self._window()):
            return
        top = rows[0][0]
        passed = list(islice(self._above(top) if lines < 0 else self._from(top), abs(lines) + 1))
        self._go_to(passed[min(abs(lines) - (lines < 0), len(passed) - 1)][0] if passed else top)

    def action_oldest(self) -> None:
        if entries := self.transcript.entries:
            self._go_to(LinePosition(ChunkPosition(entries[0].key, 0), 0))

    def action_newest(self) -> None:
        self._top = None
        self.redraw()
        self.post_message(self.Moved(wants_earlier=False))

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-_WHEEL_LINES)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(_WHEEL_LINES)

    def on_resize(self) -> None:
        self.redraw()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._rows = None

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        return selection.extract(
            "\n".join(strip.text.rstrip() for _, strip in self._window())
        ), "\n"

    def render_line(self, y: int) -> Strip:
        rows, width = self._window(), self.size.width
        strip = rows[y][1] if y < len(rows) else Strip([])
        strip = strip.adjust_cell_length(width).apply_style(self.rich_style)
        if self.text_selection and (span := self.text_selection.get_span(y)):
            start, end = span[0], width if span[1] < 0 else span[1]
            chosen = strip.crop(start, end).apply_style(Style(reverse=True))
            strip = Strip.join([strip.crop(0, start), chosen, strip.crop(end)])
        return strip.apply_offsets(0, y)

    def _go_to(self, top: LinePosition) -> None:
        height = self.size.height
        reaches_end = len(list(islice(self._from(top), height + 1))) <= height
        self._top = None if reaches_end else top
        self.redraw()
        is_near_start = len(list(islice(self._above(top), height))) < height
        self.post_message(self.Moved(is_near_start and self.transcript.has_earlier))

    def _window(self) -> list[Row]:
        if self._rows is None:
            height = self.size.height
            self._rows = list(islice(self._from(self._top), height)) if self._top else []
            if len(self._rows) < height:
                self._top, self._rows = None, list(islice(self._above(None), height))[::-1]
        return self._rows

    def _from(self, top: LinePosition) -> Iterator[Row]:
        for spot, chunk in self.transcript.onwards(top.spot):
            yield from self._rows_of(spot, chunk)[top.line if spot == top.spot else 0 :]

    def _above(self, place: LinePosition | None) -> Iterator[Row]:
        """The nearest first."""
        through = place.spot._replace(chunk=place.spot.chunk + 1) if place else None
        for spot, chunk in self.transcript.backwards(through):
            rows = self._rows_of(spot, chunk)
            yield from reversed(rows[: place.line] if place and spot == place.spot else rows)

    def _rows_of(self, spot: ChunkPosition, chunk: Chunk) -> list[Row]:
        if chunk.kind == "markdown" and not self.is_prose:
            chunk = chunk._replace(kind="plain")
        strips = draw(chunk, self.size.width, palette_of(self.app))
        return [(LinePosition(spot, number), strip) for number, strip in enumerate(strips)]
