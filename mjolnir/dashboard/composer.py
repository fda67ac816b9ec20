"""The box in which a prompt is typed."""

from collections.abc import Callable
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.widgets import TextArea

from mjolnir.cli.display.output import plain


class Composer(TextArea):
    """`send` is called in step with the keys, so those after Enter begin the next prompt."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "send(False)", "Send"),
        Binding("ctrl+j,shift+enter", "new_line", "New line", key_display="^j"),
        Binding("ctrl+s", "send(True)", "Send after this turn", show=False),
    ]

    def __init__(self, send: Callable[[bool], object], placeholder: str = "") -> None:
        super().__init__(compact=True, highlight_cursor_line=False, placeholder=placeholder)
        self._send = send
        self.cursor_blink = False

    def put(self, text: str) -> None:
        self.load_text(text)
        self.move_cursor(self.document.end)

    def on_key(self, event: events.Key) -> None:
        actions = {"enter": lambda: self.action_send(False), "ctrl+j": self.action_new_line}
        if event.key in actions:
            event.stop()
            event.prevent_default()
            actions[event.key]()

    def on_paste(self, event: events.Paste) -> None:
        event.text = plain(event.text)

    def action_send(self, queue: bool) -> None:
        self._send(queue)

    def action_new_line(self) -> None:
        self.insert("\n")
