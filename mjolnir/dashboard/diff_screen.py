"""The screen that shows what a session has changed."""

from bisect import bisect_left, bisect_right
from typing import ClassVar

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.screen import ModalScreen
from textual.scroll_view import ScrollView
from textual.strip import Strip

from mjolnir.cli.display.output import counted, visible
from mjolnir.dashboard.style import joined, label, palette_of

_HEADER = "diff --git "
_LONGEST_LINE = 2000


def readable(patch: str) -> list[tuple[str, str]]:
    """Each line's kind and text, without Git's bookkeeping or the bytes of binary files."""
    lines: list[tuple[str, str]] = []
    part = "header"
    for line in patch.removesuffix("\n").split("\n"):
        if line.startswith(_HEADER):
            names, part = line.removeprefix(_HEADER), "header"
            old, new = names[: len(names) // 2], names[len(names) // 2 + 1 :]
            lines += [(" ", "")] * bool(lines) + [
                ("file", new[2:] if old[2:] == new[2:] else names)
            ]
        elif line.startswith("@@") and part != "binary":
            lines.append(("note", line))
            part = "hunk"
        elif part == "hunk":
            lines.append((line[:1], line))
        elif line == "GIT binary patch":
            lines.append(("note", "binary file"))
            part = "binary"
        elif part == "header" and not line.startswith(("index ", "--- ", "+++ ")):
            lines.append(("note", line))
    return lines


class Patch(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "file(1)", "Next file"),
        Binding("p", "file(-1)", "Previous file"),
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
    ]

    def __init__(self, lines: list[tuple[str, str]]) -> None:
        super().__init__()
        self._lines = lines
        self.files = [number for number, (kind, _) in enumerate(lines) if kind == "file"]
        widest = max((text for _, text in lines), key=len, default="")
        self.virtual_size = Size(cell_len(_shown(widest)), len(lines))

    def action_file(self, step: int) -> None:
        top = self.scroll_offset.y
        index = bisect_right(self.files, top) if step > 0 else bisect_left(self.files, top) - 1
        if 0 <= index < len(self.files):
            self.scroll_to(y=self.files[index], animate=False)

    def render_line(self, y: int) -> Strip:
        left, top = self.scroll_offset
        kind, text = self._lines[top + y] if top + y < len(self._lines) else (" ", "")
        palette = palette_of(self.app)
        styles = {
            "file": f"bold on {palette.chosen}",
            "note": palette.muted,
            "+": palette.good,
            "-": palette.bad,
        }
        style = self.rich_style + Style.parse(styles.get(kind, "none"))
        return Strip([Segment(_shown(text), style)]).crop_extend(
            left, left + self.size.width, style
        )


class DiffScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss", "Close")]

    def __init__(self, title: str, lines: list[tuple[str, str]]) -> None:
        super().__init__()
        self._patch = Patch(lines)
        added, removed = (sum(kind == mark for kind, _ in lines) for mark in "+-")
        totals = counted(len(self._patch.files), "file"), f"+{added:,} -{removed:,}"
        self._patch.border_title = label(joined(title, *totals))
        self._patch.border_subtitle = "n next file · p previous · esc close"

    def compose(self) -> ComposeResult:
        yield self._patch


def _shown(text: str) -> str:
    clipped = text[:_LONGEST_LINE] + "…" * (len(text) > _LONGEST_LINE)
    return visible(clipped.removesuffix("\r")).expandtabs(4)
