"""The form for a new session."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from textual.widget import Widget
from textual.widgets import Input, Select

from mjolnir.client.api import route
from mjolnir.client.errors import ClientError
from mjolnir.client.shapes import Created, Offer
from mjolnir.dashboard.composer import Composer
from mjolnir.dashboard.data import NEW_SESSION, DashboardData
from mjolnir.dashboard.dialogs import Dialog, offer, picker, row
from mjolnir.dashboard.new_session import CHECKOUTS, Setup, launch, profile_names, target_names

_USUAL = {"": "The agent's own"}


class NewSessionForm(Dialog):
    AUTO_FOCUS = "Composer"

    def __init__(
        self,
        data: DashboardData,
        setup: Setup,
        tab: str,
        started: Callable[[Setup, Created], object],
    ) -> None:
        super().__init__("New session", "Start")
        self._data = data
        self._started = started
        self._wanted = setup
        bundles = {each.id: each.id for each in data.options.bundles}
        self.prompt = Composer(lambda _: self.action_submit(), "What should it do? (optional)")
        self.bundle = picker({"": "A directory", **bundles}, setup.bundle)
        self.directory = Input(setup.directory, compact=True)
        self.checkout = picker({key: name for key, (name, _) in CHECKOUTS.items()}, setup.checkout)
        self.profile = picker(profile_names(data.options), setup.profile)
        self.target = picker(target_names(data.options), setup.target)
        self.model, self.effort = _usual_or(setup.model), _usual_or(setup.effort)
        self.name_input = Input(placeholder="From the prompt", max_length=120, compact=True)
        self.workspace = picker(data.index.workspaces or {"": "default"}, data.workspace_for(tab))

    def rows(self) -> Iterable[Widget]:
        yield self.prompt
        yield row("Profile", self.profile)
        yield row("Model", self.model)
        yield row("Effort", self.effort)
        yield row("Target", self.target)
        yield row("Project", self.bundle)
        self._directory_rows = row("Directory", self.directory), row("Checkout", self.checkout)
        yield from self._directory_rows
        yield row("Title", self.name_input)
        yield row("Workspace", self.workspace)

    def on_mount(self) -> None:
        self.prompt.put(self._data.draft(NEW_SESSION))

    def on_unmount(self) -> None:
        self._data.keep_draft(NEW_SESSION, self.prompt.text)

    def on_input_submitted(self) -> None:
        self.action_submit()

    def on_select_changed(self, event: Select.Changed) -> None:
        if event.select is self.bundle:
            for each in self._directory_rows:
                each.display = not event.value
        elif event.select is self.profile:
            if event.value != self._wanted.profile:
                for select in (self.model, self.effort):
                    offer(select, _USUAL, None)
            self.run_worker(self._list(self.model), group="models", exclusive=True)
        elif event.select is self.model:
            self.run_worker(self._list(self.effort), group="efforts", exclusive=True)

    async def carry_out(self) -> None:
        setup = Setup(
            profile=self.profile.selection or "",
            target=self.target.selection or "",
            model=self.model.selection or "",
            effort=self.effort.selection or "",
            bundle=self.bundle.selection or "",
            directory=self.directory.value.strip(),
            checkout=self.checkout.selection or "",
        )
        workspace, title = self.workspace.selection or "", self.name_input.value
        created = await launch(self._data, setup, workspace, self.prompt.text, title)
        self._data.keep_draft(NEW_SESSION, "")
        if self.is_attached:
            self.prompt.put("")
        self._started(setup, created)

    async def _list(self, select: Select[str]) -> None:
        """An agent that cannot be asked leaves the short list. Starting it will say why."""
        model = self.model.selection or None if select is self.effort else None
        with suppress(ClientError):
            path = route("profiles", self.profile.selection or "", "config", model=model)
            found = await self._data.client.get(path, Offer)
            choices = found.efforts if select is self.effort else found.models
            names = {each.value: each.name for each in choices}
            offer(select, _USUAL | names, select.selection)


def _usual_or(value: str) -> Select[str]:
    return picker(_USUAL | ({value: value} if value else {}), value)
