"""Every command, once: this table gives the keys, the palette and the help."""

from collections.abc import Iterator
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static


class Command(NamedTuple):
    name: str
    action: str
    keys: str = ""


ON_THE_SESSION = (
    Command("Interrupt the turn", "app.session('interrupt')", "i"),
    Command("Show the diff", "app.session('diff')", "ctrl+t d"),
    Command("Unfold or fold tool calls", "app.session('fold')", "ctrl+o"),
    Command("Change the model or mode", "app.session('model')", "ctrl+l m"),
    Command("Clear the queued prompts", "app.session('clear_queue')"),
    Command("Suspend", "app.session('suspend')", "s"),
    Command("Resume a suspended session", "app.session('resume')", "ctrl+r r"),
    Command("Fork", "app.session('fork')", "f"),
    Command("Move to another profile or target", "app.session('move')"),
    Command("Adopt one that was started by hand", "app.session('adopt')", "a"),
    Command("Restart the agent", "app.session('restart')"),
    Command("Destroy", "app.session('destroy')", "D"),
)
ON_THE_DASHBOARD = (
    Command("New session", "app.new", "ctrl+n n"),
    Command("Go to whoever needs you next", "next_needing", "ctrl+g g"),
    Command("Go to the list of sessions", "to_list", "escape"),
    Command("Filter the list", "filter", "/"),
    Command("Open another conversation to the right", "split('right')", "v"),
    Command("Open another conversation below", "split('below')", "b"),
    Command("Close this conversation", "close", "x"),
    Command("Next workspace", "tab(1)", "]"),
    Command("Previous workspace", "tab(-1)", "["),
    Command("New workspace", "app.new_workspace"),
    Command("Resize the sessions pane", "pane('sessions')", "1"),
    Command("Resize the targets pane", "pane('targets')", "2"),
    Command("Resize the profiles pane", "pane('profiles')", "3"),
    Command("Check the targets now", "app.check_targets"),
    Command("Settings", "app.settings", "f2"),
    Command("Keys", "app.help", "f1 ?"),
    Command("Quit, and leave the sessions running", "app.quit", "ctrl+q q"),
)
COMMANDS = (*ON_THE_DASHBOARD, *ON_THE_SESSION)

_IN_A_CONVERSATION = (
    Command("Send the prompt, or go to the question", "", "enter"),
    Command("Send it after the running turn", "", "ctrl+s"),
    Command("Copy the selection, or else interrupt the turn", "", "ctrl+c"),
    Command("New line", "", "ctrl+j"),
    Command("Earlier and later messages", "", "pageup pagedown"),
    Command("Allow once, reject, or choose", "", "y n 1-9"),
    Command("Find any command or session", "", "ctrl+p"),
)


def bindings(*, plain: bool) -> Iterator[Binding]:
    """Plain keys belong to the list alone, so that stray typing elsewhere does nothing."""
    for command in COMMANDS:
        action = command.action if command.action.startswith("app.") else f"screen.{command.action}"
        for key in command.keys.split():
            if (len(key) == 1) == plain:
                yield Binding(key, action)


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,f1,?", "dismiss", "Close")]

    def compose(self) -> ComposeResult:
        sections = {
            "In a conversation": _IN_A_CONVERSATION,
            "The open session": ON_THE_SESSION,
            "The dashboard": ON_THE_DASHBOARD,
        }
        with VerticalScroll(classes="dialog") as frame:
            frame.border_title = "Keys"
            frame.border_subtitle = "a plain key works in the list of sessions · esc close"
            for heading, commands in sections.items():
                lines = (
                    Content.assemble(
                        (f"{', '.join(each.keys.split()):<18}", "$text-primary"), each.name
                    )
                    for each in commands
                    if each.keys
                )
                yield Static(heading, classes="heading")
                yield Static(Content("\n").join(lines))
