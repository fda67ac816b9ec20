"""The list of sessions. Its cursor stays on its session, however the order changes."""

from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from mjolnir.dashboard.commands import bindings
from mjolnir.dashboard.session_index import ListedSession
from mjolnir.dashboard.style import Palette, age, dollars, joined, line, palette_of, spread

_AGE_SECONDS = 30


class SessionListView(ScrollView, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False),
        Binding("down,j", "move(1)", show=False),
        Binding("pageup", "move(-10)", show=False),
        Binding("pagedown", "move(10)", show=False),
        Binding("home", "move(-1000000)", show=False),
        Binding("end", "move(1000000)", show=False),
        *bindings(plain=True),
    ]

    class Chosen(Message):
        def __init__(self, session_id: str) -> None:
            super().__init__()
            self.session_id = session_id

    def __init__(self) -> None:
        super().__init__()
        self.cursor: str | None = None
        self.order: list[str] = []
        # A heading, or a member and which of its two lines this is.
        self._lines: list[str | tuple[ListedSession, int]] = []
        self._tops: dict[str, int] = {}

    def on_mount(self) -> None:
        self.set_interval(_AGE_SECONDS, self.refresh)

    def show(self, groups: dict[str, list[ListedSession]], when_empty: str) -> None:
        self._lines, self._tops = [] if groups else [when_empty], {}
        for heading, members in groups.items():
            self._lines += [""] * bool(self._lines) + [f"{heading.upper()}  {len(members)}"]
            for member in members:
                self._tops[member.id] = len(self._lines)
                self._lines += [(member, 0), (member, 1)]
        self.order = list(self._tops)
        self.virtual_size = Size(0, len(self._lines))
        self.refresh()

    def point_at(self, session_id: str | None) -> None:
        self.cursor = session_id
        if (top := self._tops.get(session_id or "")) is not None:
            self.scroll_to_region(Region(0, top - 1, 1, 3), animate=False, immediate=True)
        self.refresh()

    def action_move(self, steps: int) -> None:
        if self.order:
            index = self.order.index(self.cursor) + steps if self.cursor in self._tops else 0
            self._choose(self.order[min(max(index, 0), len(self.order) - 1)])

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            for found in self._lines[self.scroll_offset.y + offset.y :][:1]:
                if not isinstance(found, str):
                    self._choose(found[0].id)

    def render_line(self, y: int) -> Strip:
        index, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        found = self._lines[index] if index < len(self._lines) else ""
        palette, ground = palette_of(self.app), self.rich_style
        if isinstance(found, str):
            text = Text.assemble((f" {found}", f"bold {palette.muted}"))
        else:
            member, number = found
            is_chosen = member.id == self.cursor
            if is_chosen:
                ground += Style(bgcolor=palette.chosen if self.has_focus else palette.raised)
            left, right = (_second_line if number else _first_line)(member, palette)
            indent = "  " * bool(member.parent_id and not member.needs_person)
            left = Text.assemble(("▌" if is_chosen else " ", palette.accent), indent, left)
            text = spread(left, right, width - 1)
        return Strip(text.render(self.app.console)).adjust_cell_length(width).apply_style(ground)

    def _choose(self, session_id: str) -> None:
        self.point_at(session_id)
        self.post_message(self.Chosen(session_id))


def _first_line(member: ListedSession, palette: Palette) -> tuple[Text, Text]:
    style = "bold" if member.needs_person else palette.muted if member.state == "suspended" else ""
    title = Text.assemble(palette.mark(member.state), " ", (line(member.title), style))
    return title, Text(age(member.since_ms), palette.muted)


def _second_line(member: ListedSession, palette: Palette) -> tuple[Text, Text]:
    if member.remark:
        colour = palette.bad if member.state == "error" else palette.caution
        return Text(f"  {line(member.remark)}", colour), Text()
    agent = member.agent if member.managed else f"watched {member.agent}"
    facts = joined(member.project, agent, member.target != "localhost" and member.target)
    figures = [Text(dollars(member.cost_usd), palette.muted)]
    if (percent := member.context_percent) is not None:
        figures.insert(0, Text(f"{percent:.0f}%", palette.of_percent(percent)))
    return Text(f"  {facts}", palette.muted), Text(" ").join(filter(None, figures))
