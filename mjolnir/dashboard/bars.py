"""The bar at the top, with tabs and totals, and the one at the foot, with keys."""

from rich.style import Style
from rich.text import Text
from textual import events
from textual.message import Message
from textual.widget import Widget

from mjolnir.dashboard.session_index import EVERYTHING, SessionIndex
from mjolnir.dashboard.style import dollars, line, palette_of, spread


class TopBar(Widget):
    ALLOW_SELECT = False

    class Chosen(Message):
        def __init__(self, tab: str) -> None:
            super().__init__()
            self.tab = tab

    def __init__(self, index: SessionIndex) -> None:
        super().__init__()
        self._index = index
        self.tab = EVERYTHING

    def on_click(self, event: events.Click) -> None:
        if (tab := event.style.meta.get("tab")) is not None:
            self.post_message(self.Chosen(tab))

    def render(self) -> Text:
        summary, tabs = self._summary(), {key: self._tab(key) for key in self._index.tabs}
        room = self.size.width - summary.cell_len - len(" Mjolnir   ")
        shown = list(tabs)
        # Tabs drop off the left until the chosen one is in view.
        while self.tab in shown[1:]:
            if sum(tabs[key].cell_len for key in shown[: shown.index(self.tab) + 1]) <= room:
                break
            del shown[0]
        name = (" Mjolnir  ", f"bold {palette_of(self.app).accent}")
        return spread(Text.assemble(name, *(tabs[key] for key in shown)), summary, self.size.width)

    def _tab(self, key: str) -> Text:
        palette = palette_of(self.app)
        style = f"bold on {palette.chosen}" if key == self.tab else palette.muted
        text = Text(f" {line(self._index.tabs[key])} ", Style.parse(style))
        if key != EVERYTHING and (needing := len(self._index.needing(key))):
            text.append(f"◆{needing} ", palette.caution)
        text.apply_meta({"tab": key})
        return text

    def _summary(self) -> Text:
        palette, members = palette_of(self.app), self._index.live.values()
        needing, working = len(self._index.needing()), sum(m.state == "working" for m in members)
        # A watched sub-agent's cost is in its parent's already.
        wholes = [each for each in members if each.managed or each.parent_id is None]
        facts = [
            (needing and f"◆ {needing} need{'s' * (needing == 1)} you", f"bold {palette.caution}"),
            (working and f"● {working} working", palette.accent),
            (dollars(sum(each.cost_usd or 0 for each in wholes)), palette.muted),
        ]
        return Text.assemble(*((f" {words} ", style) for words, style in facts if words))


_HINTS = {
    "list": "enter open, n new, g who needs me, / filter, v split, d diff, ] workspace, q quit",
    "filter": "enter done, esc clear",
    "conversation": "enter send, ^j new line, esc sessions, ^g who needs me, ^t diff, ^n new",
    "question": "enter choose, tab next, esc sessions, ^g who needs me, ^t diff",
    "simple": "enter send, ^j new line, ^c interrupt, ^t diff, ^n new, ^q quit",
}
_ALWAYS = "^p commands, f1 keys"


class KeyBar(Widget):
    ALLOW_SELECT = False

    _place = "list"

    def show(self, place: str) -> None:
        self._place = place
        self.refresh()

    def render(self) -> Text:
        left, right = self._hints(_HINTS[self._place]), Text.assemble(*self._hints(_ALWAYS))
        room = self.size.width - right.cell_len
        while left and sum(each.cell_len for each in left) > room:
            left.pop()
        shown = Text.assemble(*left)
        return Text.assemble(shown, " " * (room - shown.cell_len), right, no_wrap=True)

    def _hints(self, hints: str) -> list[Text]:
        palette = palette_of(self.app)
        parts = (each.partition(" ") for each in hints.split(", "))
        return [
            Text.assemble((f" {key} ", f"bold {palette.accent}"), (f"{words} ", palette.muted))
            for key, _, words in parts
        ]
