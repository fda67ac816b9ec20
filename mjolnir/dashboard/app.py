"""The Textual application, which follows the daemon's streams and opens the screens."""

import asyncio
import subprocess
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

from textual.app import App
from textual.command import Provider

from mjolnir.cli.commands.dashboard import Opening
from mjolnir.cli.display.output import plain
from mjolnir.client.errors import ClientError, Disconnected, Refused
from mjolnir.client.shapes import Created, DashboardLists, FleetChange, HostList, Resuming, UiNotice
from mjolnir.config import Config, ConfigError, load_config
from mjolnir.config.editing import ConfigEdit
from mjolnir.config.features import Notify
from mjolnir.dashboard.alerts import Alerts
from mjolnir.dashboard.async_client import in_thread
from mjolnir.dashboard.command_search import CommandSearch
from mjolnir.dashboard.commands import HelpScreen
from mjolnir.dashboard.data import NEW_SESSION, DashboardData
from mjolnir.dashboard.folders import Folder
from mjolnir.dashboard.home import Home
from mjolnir.dashboard.new_session import Setup
from mjolnir.dashboard.new_session_form import NewSessionForm
from mjolnir.dashboard.operations import Operations
from mjolnir.dashboard.outbox import Prompt
from mjolnir.dashboard.session_forms import WorkspaceForm
from mjolnir.dashboard.session_index import EVERYTHING
from mjolnir.dashboard.settings import SettingsScreen
from mjolnir.dashboard.style import THEMES, line

_NOTIFIER_SECONDS = 10


class Dashboard(App[None]):
    CSS_PATH = "dashboard.tcss"
    TITLE = "Mjolnir"
    COMMANDS: ClassVar[set[type[Provider] | Callable[[], type[Provider]]]] = {CommandSearch}

    def __init__(self, data: DashboardData, opening: Opening) -> None:
        super().__init__()
        self.data = data
        self._opening = opening
        self._folder = Folder(data, opening)
        self.alerts = Alerts(self, Notify())
        self._has_fleet, self._has_lists = asyncio.Event(), asyncio.Event()
        self.animation_level = "none"
        for theme in THEMES:
            self.register_theme(theme)
        self.theme = THEMES[0].name

    def get_default_screen(self) -> Home:
        self.home = Home(self.data, is_simple=self._opening.command == "simple")
        self._operations = Operations(self, self.data, self.home.area, self._opened)
        return self.home

    def on_ready(self) -> None:
        follow = self.data.client.follow
        self.run_worker(follow("/fleet/stream", FleetChange, self._take_fleet, self._lost))
        self.run_worker(follow("/ui/shelf", DashboardLists, self._take_lists, lambda error: None))
        self.run_worker(follow("/ui/requests", UiNotice, self._take_request, lambda error: None))
        self.run_worker(self.data.outbox.deliver(self._settled))
        self._attempt(self._configure)
        self._attempt(self._open)

    def notify(self, message: str, **options: Any) -> None:
        """Nothing that is told here is markup."""
        super().notify(plain(message), **options | {"markup": False})

    # What `Alerts` needs of a terminal.

    def write_raw(self, sequence: str) -> None:
        if self._driver is not None and not self.is_headless:
            self._driver.write(sequence)

    def run_notifier(self, command: list[str]) -> None:
        run = partial(subprocess.run, command, check=True, timeout=_NOTIFIER_SECONDS)
        self._attempt(partial(in_thread, partial(run, input=b"", capture_output=True)))

    def is_looking_at(self, session_id: str) -> bool:
        return self.app_focus and self.home.area.showing(session_id) is not None

    def after(self, seconds: float, call: Callable[[], None]) -> None:
        self.set_timer(max(seconds, 0.01), call)

    async def action_quit(self) -> None:
        self.alerts.set_title(None)
        self.exit()

    def action_session(self, operation: str) -> None:
        self._attempt(getattr(self._operations, operation))

    def action_new(self) -> None:
        self._attempt(self._start_plainly if self.home.is_simple else self._ask_for_setup)

    def action_new_workspace(self) -> None:
        self.push_screen(WorkspaceForm(self.data, self.home.choose_tab))

    def action_check_targets(self) -> None:
        self._attempt(self._check_targets)

    def action_settings(self) -> None:
        self._attempt(self._settings)

    def action_help(self) -> None:
        self.push_screen(HelpScreen())

    def _attempt(self, work: Callable[[], Awaitable[object]]) -> None:
        """In the background. A failure that was to be expected is told to the person."""

        async def attempt() -> None:
            try:
                await work()
            except (ClientError, ConfigError, OSError, subprocess.SubprocessError) as error:
                self.notify(str(error), severity="error", timeout=10)

        self.run_worker(attempt)  # type: ignore[arg-type]

    async def _open(self) -> None:
        await self._has_fleet.wait()
        await self._has_lists.wait()
        self.home.choose_tab(self._opening.workspace_id or EVERYTHING)
        if self._opening.command:
            self.home.open(None)
        await self._read_options()
        if self._opening.command:
            found = await self._folder.reopen(self.home.top_bar.tab)
            self._opened(found) if found else await self._ask_for_setup()
        if any(each.availability == "unknown" for each in self.data.options.targets):
            with suppress(ClientError):
                await self.data.client.call("GET", "/hosts")
                await self._read_options()

    async def _configure(self) -> Config:
        config = await in_thread(partial(load_config, self.data.locations, self.data.environ))
        self.theme, self.alerts.settings = config.appearance.theme, config.notify
        self.home.take_appearance(config.appearance)
        if self._has_fleet.is_set():
            self.alerts.take(self.data.index.live)
        self.home.redraw()
        return config

    async def _read_options(self) -> None:
        await self.data.read_options()
        self.home.redraw()

    async def _check_targets(self) -> None:
        targets = (await self.data.client.get("/hosts", HostList)).targets
        await self._read_options()
        problems = [f"{each.target_id}: {each.problem}" for each in targets if each.problem]
        self.notify("\n".join(problems) or "Every target is ready.", timeout=15)

    async def _ask_for_setup(self) -> None:
        def started(setup: Setup, created: Created) -> None:
            self._folder.remember(setup, created)
            self._opened(created)

        await self._read_options()
        if self.screen is self.home:
            self.push_screen(
                NewSessionForm(self.data, self._folder.setup, self.home.top_bar.tab, started)
            )

    async def _start_plainly(self) -> None:
        created = await self._folder.start(self.home.top_bar.tab)
        self._opened(created) if created else await self._ask_for_setup()

    async def _settings(self) -> SettingsScreen:
        if self.data.is_remote:
            raise ClientError("Settings can be changed only on the daemon's own machine.")
        config = await self._configure()
        if isinstance(self.screen, SettingsScreen):
            return self.screen
        screen = SettingsScreen(self.data, config, self._saved)
        await self.push_screen(screen)
        return screen

    def _saved(self) -> None:
        self.notify(f"Saved {self.data.locations.config_file}.")
        self._attempt(self._configure)
        self._attempt(self._read_options)

    def _opened(self, answer: Created | Resuming) -> None:
        """A session that the person has just made, resumed or moved."""
        self.home.reveal(answer.session_id)
        self.home.area.active.enter()
        if notice := answer.notice:
            self.notify(notice, severity="warning", timeout=10)

    def _take_fleet(self, change: FleetChange) -> None:
        if not self.data.is_connected:
            self.data.is_connected = True
            self._attempt(self._read_options)
        self.data.index.take_fleet(change)
        self._has_fleet.set()
        self.alerts.take(self.data.index.live)
        self.home.announce("")
        self.home.redraw()

    def _take_lists(self, lists: DashboardLists) -> None:
        self.data.index.take_lists(lists)
        self._has_lists.set()
        self.home.redraw()

    def _lost(self, error: ClientError) -> None:
        if self.data.is_connected:
            self.data.is_connected = False
            advice = "" if self.data.is_remote else " `mj daemon restart` starts it."
            down = f"The daemon is not answering. Prompts are kept until it does.{advice}"
            self.home.announce(down if isinstance(error, Disconnected) else str(error))
            self.home.redraw()

    def _settled(self, prompt: Prompt, refusal: Refused | None) -> None:
        """A refused prompt goes back to its box, or to the form's if its session has gone."""
        if refusal is not None:
            is_gone = refusal.status == 404
            self.home.give_back(NEW_SESSION if is_gone else prompt.session_id, prompt.text)
            where = "the form for a new session" if is_gone else "its box"
            self.notify(f"A prompt is back in {where}: {refusal}", severity="error", timeout=15)
        self.home.redraw()

    def _take_request(self, request: UiNotice) -> None:
        self._attempt(partial(self._obey, request))

    async def _obey(self, request: UiNotice) -> None:
        action, title = request.action, request.from_title
        who = "mj ui" if title is None else f"the agent of “{line(title)}”"
        if action.edits:
            edits = [ConfigEdit(tuple(each.path), each.value) for each in action.edits]
            (await self._settings()).propose(edits, who)
            return
        if action.pane and action.size:
            self.home.sidebar.resize(action.pane, action.size)
            deed = f"The {action.pane} pane was resized"
        else:
            await self.home.place(str(action.session_id), action.placement or "main")
            deed = "A conversation was opened"
        if title is not None:
            self.notify(f"{deed} by {who}.")
