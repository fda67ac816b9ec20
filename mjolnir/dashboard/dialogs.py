"""The base class and the controls of every form and confirmation."""

from collections.abc import Awaitable, Callable, Iterable
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Checkbox, Label, Select, Static

from mjolnir.cli.display.output import plain
from mjolnir.client.errors import ClientError
from mjolnir.config import ConfigError
from mjolnir.dashboard.style import label


class Dialog(ModalScreen[None]):
    """It stays open, with all that was typed, until `carry_out` has worked."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", "Cancel"),
        Binding("ctrl+s", "submit", "Go ahead", priority=True),
    ]

    def __init__(self, heading: str, verb: str) -> None:
        super().__init__()
        self._heading = heading
        self._button = Button(verb, "primary", id="submit", compact=True)
        self._problem = Static(classes="problem")
        self._is_busy = self._is_done = False

    def rows(self) -> Iterable[Widget]:
        raise NotImplementedError

    def summary(self) -> Iterable[Widget]:
        """What stays in view while the rows scroll."""
        return ()

    async def carry_out(self) -> None:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as frame:
            frame.border_title = label(self._heading)
            frame.border_subtitle = f"ctrl+s {str(self._button.label).lower()} · esc cancel"
            yield VerticalScroll(*self.rows(), classes="rows", can_focus=False)
            yield from self.summary()
            yield self._problem
            with Horizontal(classes="buttons"):
                yield self._button
                yield Button("Cancel", id="cancel", compact=True)

    @on(Button.Pressed, "#cancel")
    def action_cancel(self) -> None:
        if self.is_active:
            self.dismiss()

    @on(Button.Pressed, "#submit")
    def action_submit(self) -> None:
        if not (self._is_busy or self._is_done):
            self._is_busy = True
            self._show("One moment…", is_problem=False)
            # It belongs to the app, so that its outcome is told even if this is closed.
            self.app.run_worker(self._submit())

    def on_screen_resume(self) -> None:
        if self._is_done:  # It finished while another screen was over it.
            self.action_cancel()

    def complain(self, problem: str) -> None:
        self._show(problem, is_problem=True)

    def _show(self, words: str, is_problem: bool) -> None:
        self._problem.update(Content(plain(words)))
        self._problem.set_class(not is_problem, "calm").display = bool(words)

    async def _submit(self) -> None:
        app = self.app
        try:
            await self.carry_out()
        except (ClientError, ConfigError, OSError) as error:
            if self.is_active:
                self.complain(str(error))
            else:
                app.notify(str(error), severity="error")
        else:
            self._is_done = True
            self.action_cancel()
        finally:
            self._is_busy = False


class Confirm(Dialog):
    AUTO_FOCUS = "#cancel"

    def __init__(
        self, heading: str, warning: str, verb: str, proceed: Callable[[], Awaitable[object]]
    ) -> None:
        super().__init__(heading, verb)
        self._button.variant = "error" if verb == "Destroy" else "primary"
        self._warning = warning
        self._proceed = proceed

    def rows(self) -> Iterable[Widget]:
        yield Static(Content(plain(self._warning)))

    async def carry_out(self) -> None:
        await self._proceed()


class Toggle(Checkbox):
    """It says in a word whether it is on."""

    def __init__(self, value: bool) -> None:
        super().__init__(value=value, compact=True)

    def render(self) -> Content:
        return Content.styled("✓ yes", "$text-success") if self.value else Content("○ no")


def row(caption: str, control: Widget) -> Horizontal:
    return Horizontal(Label(label(caption)), control, classes="row")


def picker(choices: dict[str, str], wanted: str | None = None) -> Select[str]:
    """`choices` maps values to their names. The first stands in for one that is not offered."""
    options = [(label(name), value) for value, name in (choices or {"": "None"}).items()]
    value = wanted if wanted is not None and wanted in choices else options[0][1]
    return Select(options, value=value, allow_blank=False, compact=True)


def offer(select: Select[str], choices: dict[str, str], wanted: str | None) -> None:
    select.set_options([(label(name), value) for value, name in choices.items()])
    if wanted is not None and wanted in choices:
        select.value = wanted
