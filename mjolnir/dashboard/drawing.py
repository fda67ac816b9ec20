"""Drawing one chunk of a conversation. Whatever it holds comes out as text."""

from functools import cache, lru_cache
from io import StringIO
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement
from rich.segment import Segment
from rich.style import Style
from rich.syntax import Syntax
from rich.text import Text
from rich.theme import Theme
from textual.strip import Strip

from mjolnir.cli.display.output import plain
from mjolnir.dashboard.chunks import Chunk
from mjolnir.dashboard.style import Palette

# Each of these would hide some of the text, or could spell a control character.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .disable(["autolink", "entity", "image", "reference"])
)
_MARGIN = 2
_ABANDONED = Style(dim=True, strike=True)


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        ground = console.get_style("code.ground").bgcolor
        yield Syntax(
            str(self.text).rstrip("\n"),
            self.lexer_name,
            theme=self.theme,
            word_wrap=True,
            padding=(0, 1),
            background_color=ground.name if ground else None,
        )


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.text.justify = "left"
        yield self.text


class _Prose(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "fence": _Code,
        "code_block": _Code,
        "heading_open": _Heading,
    }

    def __init__(self, text: str, is_dark: bool) -> None:
        super().__init__("", "github-dark" if is_dark else "default", hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        for token in (child for block in self.parsed for child in block.children or ()):
            if token.type == "softbreak":
                token.type = "hardbreak"


@lru_cache(512)
def draw(chunk: Chunk, width: int, palette: Palette) -> list[Strip]:
    console = _console(palette)
    mark, body = _parts(chunk.kind, plain(chunk.text), palette)
    ground = Style(bgcolor=palette.raised) if chunk.kind == "user" else Style()
    inner = max(width - max(mark.cell_len, _MARGIN), 1)
    lines = console.render_lines(body, console.options.update(width=inner), style=ground)
    if chunk.kind == "markdown":
        lines = [[]] * chunk.text.startswith("\n") + _without_leading_gap(lines)
    first = Segment(mark.plain.ljust(_MARGIN), ground + console.get_style(mark.style or "none"))
    later = first if chunk.kind in ("user", "output", "diff") else Segment(" " * len(first.text))
    strips = [Strip([later if number else first, *line]) for number, line in enumerate(lines)]
    return [each.apply_style(_ABANDONED) for each in strips] if chunk.is_abandoned else strips


def diff_text(text: str, palette: Palette) -> Text:
    colours = {"+": palette.good, "-": palette.bad}
    lines = (Text(line, colours.get(line[:1], palette.muted)) for line in text.split("\n"))
    return Text("\n").join(lines)


def _parts(kind: str, text: str, palette: Palette) -> tuple[Text, RenderableType]:
    """What stands in the margin, and the rest."""
    if kind.startswith("tool "):
        states = {"completed": "ready", "failed": "error", "interrupted": "suspended"}
        mark = palette.mark(states.get(kind.removeprefix("tool "), "working"))
        return Text(mark.plain, mark.spans[0].style), Text(text, "bold")
    match kind:
        case "markdown":
            return Text(), _Prose(text, palette.is_dark)
        case "plan":
            return Text(), Text("\n").join(_step(line, palette) for line in text.split("\n"))
        case "diff":
            return Text("  │ ", palette.muted), diff_text(text, palette)
    mark_text, colour, style = {
        "user": ("▌", palette.accent, ""),
        "thought": ("", "", f"italic {palette.muted}"),
        "output": ("  │ ", palette.muted, palette.muted),
        "system": ("·", palette.muted, palette.muted),
        "failure": ("✗", palette.bad, palette.bad),
    }.get(kind, ("", "", ""))
    return Text(mark_text, colour), Text(text, style)


def _step(line: str, palette: Palette) -> Text:
    state = {"[x] ": "ready", "[>] ": "working", "[ ] ": "suspended"}.get(line[:4])
    if state is None:
        return Text(f"  {line}")
    style = {"ready": palette.muted, "working": "bold"}.get(state, "")
    return Text.assemble(palette.mark(state), " ", (line[4:], style))


def _without_leading_gap(lines: list[list[Segment]]) -> list[list[Segment]]:
    """Rich puts one before a list or a table."""
    return lines[1:] if lines and not "".join(each.text for each in lines[0]).strip() else lines


@cache
def _console(palette: Palette) -> Console:
    styles = {f"markdown.h{level}": f"bold {palette.accent}" for level in range(1, 7)} | {
        "code.ground": f"on {palette.raised}",
        "markdown.code": palette.accent,
        "markdown.code_block": "none",
        "markdown.block_quote": palette.muted,
        "markdown.hr": palette.muted,
        "markdown.item.bullet": palette.muted,
        "markdown.item.number": palette.muted,
        "markdown.link": "none",
        "markdown.link_url": f"underline {palette.accent}",
        "markdown.table.border": palette.muted,
        "markdown.table.header": "bold",
    }
    return Console(file=StringIO(), theme=Theme(styles), markup=False, emoji=False, tab_size=4)
