"""The sessions, targets and profiles panes."""

from collections import Counter

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.widget import Widget
from textual.widgets import Input

from mjolnir.cli.files.dashboard_state import SavedState
from mjolnir.client.shapes import Options
from mjolnir.dashboard.session_index import SessionIndex
from mjolnir.dashboard.session_list import SessionListView
from mjolnir.dashboard.style import line, palette_of, spread

PANES = ("sessions", "targets", "profiles")
SIZES = ("standard", "maximized", "minimized")

_GAUGE_CELLS = 8
_AVAILABILITY_MARKS = {"ready": "ready", "stale": "ready", "unavailable": "error"}


class TwoColumns(Widget):
    """Lines with a left part and a right part."""

    rows: tuple[tuple[Text, Text], ...] = ()

    def show(self, rows: list[tuple[Text, Text]]) -> None:
        if tuple(rows) != self.rows:
            self.rows, self.styles.height = tuple(rows), len(rows)
            self.refresh()

    def render(self) -> Text:
        return Text("\n").join(spread(left, right, self.size.width) for left, right in self.rows)


class Sidebar(Vertical):
    def __init__(self, index: SessionIndex, saved: SavedState) -> None:
        super().__init__()
        self._index = index
        self._saved = saved
        self._sizes: dict[str, str] = dict.fromkeys(PANES, "standard") | saved.get("panes", {})
        self.sessions = SessionListView()
        self.filter = Input(placeholder="Filter by title, project, profile…", compact=True)
        self._targets, self._profiles = TwoColumns(), TwoColumns()

    def compose(self) -> ComposeResult:
        self.filter.display = False
        yield Vertical(self.filter, self.sessions, id="sessions", classes="pane")
        yield VerticalScroll(self._targets, id="targets", classes="pane", can_focus=False)
        yield VerticalScroll(self._profiles, id="profiles", classes="pane", can_focus=False)

    def on_mount(self) -> None:
        self._arrange()

    def on_click(self, event: events.Click) -> None:
        if (pane := event.widget) and pane.id in PANES and event.screen_y == pane.region.y:
            self.cycle(pane.id)

    def cycle(self, pane: str) -> None:
        self.resize(pane, SIZES[(SIZES.index(self._sizes[pane]) + 1) % len(SIZES)])

    def show_sessions(self) -> None:
        if self.query_one("#sessions").has_class("minimized"):
            self.resize("sessions", "standard")

    def resize(self, pane: str, size: str) -> None:
        """Only one pane is maximized at a time."""
        for other in PANES:
            if self._sizes[other] == "maximized" and size != "minimized":
                self._sizes[other] = "standard"
        self._sizes[pane] = size
        self._saved.put("panes", dict(self._sizes))
        self._arrange()

    def show_places(self, options: Options, last_read: dict[str, float]) -> None:
        palette = palette_of(self.app)
        managed = [each for each in self._index.live.values() if each.managed]
        on_target, on_profile = (
            Counter(m.target for m in managed),
            Counter(m.agent for m in managed),
        )
        quotas = last_read | {m.agent: m.quota_percent for m in managed if m.quota_percent}

        def row(mark: Text, name: str, kind: str, count: int, extra: Text) -> tuple[Text, Text]:
            about = f"  {line(kind)}" if kind != name else ""
            left = Text.assemble(" ", mark, line(name), (about, palette.muted))
            return left, Text.assemble(extra, (f" {count} live " if count else " ", palette.muted))

        targets = []
        for each in options.targets:
            state = _AVAILABILITY_MARKS.get(each.availability, "")
            trouble = Text("unavailable" * (state == "error"), palette.muted)
            kind = each.kind.removeprefix("local-")
            mark = palette.mark(state) + " "
            targets.append(row(mark, each.id, kind, on_target[each.id], trouble))
        self._targets.show(targets)
        self._profiles.show(
            [
                row(Text(), name, each.harness, on_profile[name], self._gauge(quotas.get(name)))
                for each in options.profiles
                for name in [each.id]
            ]
        )

    def _gauge(self, percent: float | None) -> Text:
        if percent is None:
            return Text()
        full = min(round(percent / 100 * _GAUGE_CELLS), _GAUGE_CELLS)
        bar = "▰" * full + "▱" * (_GAUGE_CELLS - full)
        return Text(f"{bar} {percent:.0f}%", palette_of(self.app).of_percent(percent))

    def _arrange(self) -> None:
        has_maximized = "maximized" in self._sizes.values()
        for number, (name, size) in enumerate(self._sizes.items(), 1):
            shown = "minimized" if has_maximized and size != "maximized" else size
            pane = self.query_one(f"#{name}")
            pane.set_classes(["pane", shown])
            pane.border_title = f"{number} {name.title()}"
