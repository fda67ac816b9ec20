"""The forms that act on a session which exists, and the one that makes a workspace."""

from collections.abc import Callable, Iterable

from textual.widget import Widget
from textual.widgets import Input, Select, Static

from mjolnir.client.api import route
from mjolnir.client.shapes import (
    Created,
    ForkRequest,
    MoveRequest,
    Queue,
    ResumeRequest,
    Resuming,
    SessionView,
    Setting,
    SettingRequest,
    WorkspaceReply,
    WorkspaceRequest,
)
from mjolnir.dashboard.desk import Desk
from mjolnir.dashboard.dialogs import Dialog, picker, row
from mjolnir.dashboard.launching import profile_names, target_names
from mjolnir.dashboard.look import age, joined
from mjolnir.dashboard.roster import Member

_QUEUE = {"start": "Run them", "discard": "Discard them"}
_ABOUT = {
    "resume": "Its files and conversation come back. Another kind of agent is given a summary.",
    "move": "It keeps its id, files and conversation. A running turn is interrupted.",
    "fork": "A new session starts with a copy of its files and conversation.",
}


class PlaceForm(Dialog):
    """Resumes, moves or forks one of `members`, by default the first."""

    AUTO_FOCUS = "#submit"

    def __init__(
        self,
        desk: Desk,
        verb: str,
        members: list[Member],
        done: Callable[[Created | Resuming], object],
    ) -> None:
        super().__init__(f"{verb.title()} a session", verb.title())
        self._desk = desk
        self._verb = verb
        self._done = done
        self.session = picker({each.id: joined(each.title, age(each.since_ms)) for each in members})
        self.profile = picker({"": "As it is", **profile_names(desk.options)})
        self.target = picker({"": "As it is", **target_names(desk.options)})
        self.queue = picker(_QUEUE)

    def rows(self) -> Iterable[Widget]:
        yield Static(_ABOUT[self._verb], classes="about")
        yield row("Session", self.session)
        yield row("Profile", self.profile)
        yield row("Target", self.target)
        if self._verb != "fork":
            yield row("Queued prompts", self.queue)

    async def carry_out(self) -> None:
        path = route("sessions", self.session.selection or "", self._verb)
        profile, target = self.profile.selection or None, self.target.selection or None
        if self._verb == "fork":
            fork = ForkRequest(profile_id=profile, target_id=target)
            self._done(await self._desk.link.create(path, fork))
            return
        queue: Queue = "discard" if self.queue.selection == "discard" else "start"
        shape = MoveRequest if self._verb == "move" else ResumeRequest
        request = shape(profile_id=profile, target_id=target, queue=queue)
        self._done(await self._desk.link.post(path, request, Resuming))


class ModelForm(Dialog):
    AUTO_FOCUS = "Select"

    def __init__(self, desk: Desk, session: SessionView) -> None:
        super().__init__("Model and mode", "Change")
        self._desk = desk
        self._path = route("sessions", session.id, "config")
        self._settings: list[tuple[Setting, Select[str]]] = []
        for each in session.config_options:
            names = {choice.value: choice.name for choice in each.choices}
            now = each.current or ""
            self._settings.append((each, picker({now: now or "Unchanged"} | names, now)))

    def rows(self) -> Iterable[Widget]:
        return (row(setting.label, select) for setting, select in self._settings)

    async def carry_out(self) -> None:
        for setting, select in self._settings:
            if select.selection and select.selection != setting.current:
                change = SettingRequest(key=setting.key, value=select.selection)
                await self._desk.link.call("PATCH", self._path, change)


class WorkspaceForm(Dialog):
    AUTO_FOCUS = "Input"

    def __init__(self, desk: Desk, made: Callable[[str], object]) -> None:
        super().__init__("New workspace", "Create")
        self._desk = desk
        self._made = made
        self._input = Input(max_length=64, compact=True)

    def rows(self) -> Iterable[Widget]:
        yield row("Name", self._input)

    def on_input_submitted(self) -> None:
        self.action_submit()

    async def carry_out(self) -> None:
        request = WorkspaceRequest(name=self._input.value)
        made = (await self._desk.link.post("/workspaces", request, WorkspaceReply)).workspace
        self._desk.roster.workspaces[made.id] = made.name
        self._made(made.id)
