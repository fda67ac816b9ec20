"""Settings. Only Save, pressed here, writes `config.toml`."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, get_args

from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Checkbox, Input, Select, Static

from mjolnir.cli.display.output import visible
from mjolnir.cli.machine.config_files import replace_file
from mjolnir.config import Config
from mjolnir.config.editing import ConfigEdit, edited_text
from mjolnir.config.features import APPEARANCE_KEYS, Theme
from mjolnir.config.problems import spell
from mjolnir.dashboard.async_client import in_thread
from mjolnir.dashboard.data import DashboardData
from mjolnir.dashboard.dialogs import Dialog, Toggle, picker, row

Path = tuple[str, ...]


class Field(NamedTuple):
    """`kind` is bool, int or the choices."""

    caption: str
    path: Path
    kind: type | tuple[str, ...] = bool


_SECTIONS = {
    "Dashboard": [
        Field("Theme", ("theme",), get_args(Theme)),
        Field("Sessions are on the", ("sessions_side",), ("left", "right")),
        Field("Sidebar width, in columns", ("sidebar_size",), int),
    ],
    "When a session wants you": [
        Field("Notify through", ("notify", "mode"), ("terminal", "system", "off")),
        Field("Ring the bell", ("notify", "bell")),
        Field("Wait first, in seconds", ("notify", "delay_seconds"), int),
        Field("Count in the window's title", ("notify", "title")),
    ],
    "Sessions": [
        Field("Suspend when idle, in seconds", ("sessions", "suspend_after_idle_seconds"), int),
        Field("Read replies, and retry", ("jev", "enabled")),
        Field("Continue unfinished work", ("continuation", "enabled")),
        Field("Sub-agents at once", ("subagents", "max_concurrent"), int),
    ],
    "Web viewer, from the daemon's next start": [
        Field("Serve it", ("phone", "enabled")),
        Field("Offer it on the tailnet", ("phone", "tailscale_detect")),
    ],
}


class SettingsScreen(Dialog):
    # So that keys which were meant for a prompt change nothing when an agent opens this.
    AUTO_FOCUS = ".changes"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+s", "save", priority=True)]

    def __init__(self, data: DashboardData, config: Config, saved: Callable[[], object]) -> None:
        super().__init__("Settings", "Save")
        self._data = data
        self._config = config
        self._saved = saved
        self._edits: dict[Path, object] = {}
        self._controls: dict[Path, Checkbox | Input | Select[str]] = {}
        # A control announces its first value as a change, which must not undo a staged edit.
        self._announced: dict[Path, object] = {}
        self._changes = Static()
        self._proposer = ""
        self._is_unseen = False

    def rows(self) -> Iterable[Widget]:
        switches = {
            f"Enabled {name}": [Field(each, (name, each, "enabled")) for each in entries]
            for name in ("profiles", "targets")
            for entries in [getattr(self._config, name)]
        }
        for heading, fields in (_SECTIONS | switches).items():
            yield Static(heading, classes="heading")
            for field in fields:
                value = self._announced[field.path] = _current(self._config, field.path)
                self._controls[field.path] = _control(field, value)
                yield row(field.caption, self._controls[field.path])

    def summary(self) -> Iterable[Widget]:
        yield VerticalScroll(self._changes, classes="changes")

    def on_mount(self) -> None:
        self._list_changes()

    def propose(self, edits: Sequence[ConfigEdit], proposer: str) -> None:
        self._proposer, self._is_unseen = proposer, True
        for edit in edits:
            self._edits.pop(edit.path, None)
            self._edits[edit.path] = edit.value
            if (control := self._controls.get(edit.path)) and edit.value is not None:
                _set(control, edit.value)
        self._list_changes()

    def action_save(self) -> None:
        """Changes that came from elsewhere take a second press: the first may be a slip."""
        if self._is_unseen:
            self._is_unseen = False
            self.complain("Read the changes above. ctrl+s again saves them.")
        else:
            self.action_submit()

    def on_checkbox_changed(self, event: Checkbox.Changed) -> None:
        self._take(event.control, event.value)

    def on_select_changed(self, event: Select.Changed) -> None:
        self._take(event.control, event.value)

    def on_input_changed(self, event: Input.Changed) -> None:
        typed = event.value.strip()
        self._take(event.control, int(typed) if typed.isdecimal() else typed or None)

    async def carry_out(self) -> None:
        if edits := [ConfigEdit(*each) for each in self._edits.items()]:
            locations = self._data.locations
            text = await in_thread(partial(edited_text, locations, self._data.environ, edits))
            await in_thread(partial(replace_file, locations.config_file, text))
            self._saved()

    def _take(self, control: Widget, value: object) -> None:
        [path] = (path for path, each in self._controls.items() if each is control)
        if value == self._announced[path]:
            return
        self._announced[path] = value
        self._edits.pop(path, None)
        if value != _current(self._config, path):
            self._edits[path] = value
        self._list_changes()

    def _list_changes(self) -> None:
        """Every change is spelt out, since one that was staged may have no row."""
        lines = [
            Content.assemble((f"{visible(spell(path))} ", "bold"), _change(value))
            for path, value in self._edits.items()
        ]
        count = f"{len(lines)} not saved" if lines else "No changes"
        heading = count + (f" · proposed by {self._proposer}" if self._proposer and lines else "")
        self._changes.update(Content("\n").join(lines))
        frame = self.query_one(".changes")
        frame.border_title = Content(f" {heading} ")
        frame.set_class(bool(lines), "pending")


def _change(value: object) -> str:
    return "is removed" if value is None else visible(f"= {json.dumps(value, ensure_ascii=False)}")


def _current(config: Config, path: Path) -> Any:
    found: Any = config.appearance if path[0] in APPEARANCE_KEYS else config
    for name in path:
        found = found[name] if isinstance(found, Mapping) else getattr(found, name)
    return found


def _control(field: Field, value: Any) -> Checkbox | Input | Select[str]:
    if isinstance(field.kind, tuple):
        return picker({each: each for each in field.kind}, value)
    if field.kind is bool:
        return Toggle(value)
    text = "" if value is None else str(value)
    return Input(text, placeholder="Not set", max_length=18, compact=True)


def _set(control: Checkbox | Input | Select[str], value: Any) -> None:
    control.value = str(value) if isinstance(control, Input) else value
