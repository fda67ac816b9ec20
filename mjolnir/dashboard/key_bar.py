"""The line at the foot of the screen: the few keys that matter where the focus is."""

from rich.text import Text
from textual.widget import Widget

from mjolnir.dashboard.look import palette_of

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
