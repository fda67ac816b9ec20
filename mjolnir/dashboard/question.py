"""An agent's question or request for permission, as a form under its conversation."""

import time
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Button, Checkbox, Input, OptionList, Select, SelectionList, Static

from mjolnir.cli.display.output import visible
from mjolnir.cli.display.question_form import parse
from mjolnir.cli.display.question_text import wording
from mjolnir.client.shapes import Answer, Elicitation, ElicitationField, FieldOption
from mjolnir.dashboard.dialogs import Toggle
from mjolnir.dashboard.style import label
from mjolnir.protocol import Json

_KINDS_BY_KEY = {"y": "allow_once", "n": "reject_once"}
# Longer than a slow double click.
_SETTLING_SECONDS = 0.7


class Question(Vertical):
    """It never takes the focus by itself, so no key that was meant for a prompt can answer it."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "submit", "Answer")]

    class Answered(Message):
        def __init__(self, question: "Question", answer: Answer) -> None:
            super().__init__()
            self.question = question
            self.answer = answer

    def __init__(self, request: Elicitation) -> None:
        super().__init__()
        self.request = request
        self._fields = request.fields
        self._is_permission = request.tool_permission is not None
        self._is_one_choice = [each.kind for each in self._fields] == ["single_select"]
        self._controls: list[Widget] = []
        self._problem = Static(classes="problem")
        self._appeared_at = time.monotonic()
        self._is_early_click = False

    def compose(self) -> ComposeResult:
        self.border_title = "Allow this?" if self._is_permission else "The agent asks"
        with VerticalScroll(classes="wording", can_focus=False):
            yield Static(Content(wording(self.request).expandtabs()))
        with VerticalScroll(classes="fields", can_focus=False):
            for field in self._fields:
                if not self._is_permission:
                    about = filter(None, (field.title, field.description))
                    yield Static(Content(visible(": ".join(about))), classes="caption")
                self._controls.append(self._control(field))
                yield self._controls[-1]
        yield self._problem
        if not (self._is_permission and self._is_one_choice):
            with Horizontal(classes="buttons"):
                if not self._is_one_choice:
                    yield Button("Answer", "primary", id="accept", compact=True)
                yield Button("Decline", id="decline", compact=True)

    def enter(self) -> None:
        (self._controls or [self.query_one("#accept")])[0].focus()

    def complain(self, problem: str) -> None:
        self._problem.update(label(problem))
        self._problem.display = True

    def on_mouse_down(self) -> None:
        """A click that comes just after a question was meant for the one before it."""
        self._is_early_click = time.monotonic() - self._appeared_at < _SETTLING_SECONDS

    def on_key(self, event: events.Key) -> None:
        self._is_early_click = False
        if not self._is_one_choice:
            return
        for number, option in enumerate(self._fields[0].options or (), 1):
            if event.key == str(number) or (option.kind or "") == _KINDS_BY_KEY.get(event.key):
                event.stop()
                self._choose(option)
                return

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if self._is_one_choice and not self._is_early_click:
            self._choose((self._fields[0].options or ())[event.option_index])

    @on(Button.Pressed, "#decline")
    def _decline(self) -> None:
        self.post_message(self.Answered(self, Answer(action="decline")))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        if event.input is self._controls[-1]:
            self.action_submit()
        else:
            self.screen.focus_next()

    @on(Button.Pressed, "#accept")
    def action_submit(self) -> None:
        if self._is_one_choice:
            return
        content: dict[str, object] = {}
        for field, control in zip(self._fields, self._controls, strict=True):
            try:
                value = _value(field, control)
            except ValueError as advice:
                self.complain(f"{field.title}: {advice}")
                control.focus()
                return
            content |= {} if value is None else {field.id: value}
        self._accept(content)

    def _choose(self, option: FieldOption) -> None:
        self._accept({self._fields[0].id: option.value})

    def _accept(self, content: Json) -> None:
        self.post_message(self.Answered(self, Answer(action="accept", content=content)))

    def _control(self, field: ElicitationField) -> Widget:
        options, default = field.options or (), field.default
        if self._is_one_choice:
            choices = OptionList(
                *(_numbered(*each) for each in enumerate(options, 1)), compact=True
            )
            # Nothing is highlighted, so that pressing Enter twice grants nothing.
            choices.highlighted = None
            return choices
        named = [(Content(_described(each)), each.value) for each in options]
        match field.kind:
            case "single_select":
                is_offered = any(default == value for _, value in named)
                return Select(named, value=default if is_offered else Select.NULL, compact=True)
            case "multi_select":
                ticked = default if isinstance(default, list) else ()
                return SelectionList(*((*each, each[1] in ticked) for each in named), compact=True)
            case "boolean":
                return Toggle(default is True)
        text = "" if default is None else visible(str(default))
        return Input(text, password=field.secret, compact=True)


def _described(option: FieldOption) -> str:
    return visible(": ".join(filter(None, (option.title, option.description))))


def _numbered(number: int, option: FieldOption) -> Content:
    keys = {kind: key for key, kind in _KINDS_BY_KEY.items()}
    key = keys.get(option.kind or "", str(number))
    return Content.assemble((f" {key}  ", "bold $text-warning"), _described(option))


def _value(field: ElicitationField, control: Widget) -> object:
    """None for no answer. The daemon checks the rest, and says what is missing."""
    match control:
        case SelectionList():
            return control.selected or ([] if field.required else None)
        case Select():
            return control.selection
        case Checkbox():
            return control.value
        case Input() if control.value.strip():
            return parse(field, control.value)
    return None
