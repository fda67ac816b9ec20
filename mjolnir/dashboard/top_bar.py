"""The workspace tabs, and the whole fleet in a few words."""

from rich.style import Style
from rich.text import Text
from textual import events
from textual.message import Message
from textual.widget import Widget

from mjolnir.dashboard.look import dollars, line, palette_of, spread
from mjolnir.dashboard.roster import EVERYTHING, Roster


class TopBar(Widget):
    ALLOW_SELECT = False

    class Chosen(Message):
        def __init__(self, tab: str) -> None:
            super().__init__()
            self.tab = tab

    def __init__(self, roster: Roster) -> None:
        super().__init__()
        self._roster = roster
        self.tab = EVERYTHING

    def on_click(self, event: events.Click) -> None:
        if (tab := event.style.meta.get("tab")) is not None:
            self.post_message(self.Chosen(tab))

    def render(self) -> Text:
        summary, tabs = self._summary(), {key: self._tab(key) for key in self._roster.tabs}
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
        text = Text(f" {line(self._roster.tabs[key])} ", Style.parse(style))
        if key != EVERYTHING and (needing := len(self._roster.needing(key))):
            text.append(f"◆{needing} ", palette.caution)
        text.apply_meta({"tab": key})
        return text

    def _summary(self) -> Text:
        palette, members = palette_of(self.app), self._roster.live.values()
        needing, working = len(self._roster.needing()), sum(m.state == "working" for m in members)
        # A watched sub-agent's cost is in its parent's already.
        wholes = [each for each in members if each.managed or each.parent_id is None]
        facts = [
            (needing and f"◆ {needing} need{'s' * (needing == 1)} you", f"bold {palette.caution}"),
            (working and f"● {working} working", palette.accent),
            (dollars(sum(each.cost_usd or 0 for each in wholes)), palette.muted),
        ]
        return Text.assemble(*((f" {words} ", style) for words, style in facts if words))
