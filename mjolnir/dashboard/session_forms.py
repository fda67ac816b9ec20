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
from mjolnir.dashboard.data import DashboardData
from mjolnir.dashboard.dialogs import Dialog, picker, row
from mjolnir.dashboard.new_session import profile_names, target_names
from mjolnir.dashboard.session_index import ListedSession
from mjolnir.dashboard.style import age, joined

_QUEUE = {"start": "Run them", "discard": "Discard them"}
_ABOUT = {
    "resume": "Its files and conversation come back. Another kind of agent is given a summary.",
    "move": "It keeps its id, files and conversation. A running turn is interrupted.",
    "fork": "A new session starts with a copy of its files and conversation.",
}


class DestinationForm(Dialog):
    """Resumes, moves or forks one of `members`, by default the first."""

    AUTO_FOCUS = "#submit"

    def __init__(
        self,
        data: DashboardData,
        verb: str,
        members: list[ListedSession],
        done: Callable[[Created | Resuming], object],
    ) -> None:
        super().__init__(f"{verb.title()} a session", verb.title())
        self._data = data
        self._verb = verb
        self._done = done
        self.session = picker({each.id: joined(each.title, age(each.since_ms)) for each in members})
        self.profile = picker({"": "As it is", **profile_names(data.options)})
        self.target = picker({"": "As it is", **target_names(data.options)})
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
            self._done(await self._data.client.create(path, fork))
            return
        queue: Queue = "discard" if self.queue.selection == "discard" else "start"
        shape = MoveRequest if self._verb == "move" else ResumeRequest
        request = shape(profile_id=profile, target_id=target, queue=queue)
        self._done(await self._data.client.post(path, request, Resuming))


class ModelForm(Dialog):
    AUTO_FOCUS = "Select"

    def __init__(self, data: DashboardData, session: SessionView) -> None:
        super().__init__("Model and mode", "Change")
        self._data = data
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
                await self._data.client.call("PATCH", self._path, change)


class WorkspaceForm(Dialog):
    AUTO_FOCUS = "Input"

    def __init__(self, data: DashboardData, made: Callable[[str], object]) -> None:
        super().__init__("New workspace", "Create")
        self._data = data
        self._made = made
        self._input = Input(max_length=64, compact=True)

    def rows(self) -> Iterable[Widget]:
        yield row("Name", self._input)

    def on_input_submitted(self) -> None:
        self.action_submit()

    async def carry_out(self) -> None:
        request = WorkspaceRequest(name=self._input.value)
        made = (await self._data.client.post("/workspaces", request, WorkspaceReply)).workspace
        self._data.index.workspaces[made.id] = made.name
        self._made(made.id)
