"""Bringing a session's pane to the front."""

import re
from collections.abc import Callable

from attrs import frozen
from twisted.internet.interfaces import IReactorTime
from twisted.logger import Logger

from mjolnir.concurrency import within
from mjolnir.model.errors import Refusal
from mjolnir.monitor.process_environment import Launcher
from mjolnir.targets.machine import Machine, run

_SECONDS = 3
_TMUX_PANE = re.compile(r"%[0-9]+")
_KITTY_WINDOW = re.compile(r"[0-9]+")

_log = Logger()


@frozen
class Focus:
    _clock: IReactorTime
    _machine: Machine
    _may_control_kitty: Callable[[], bool]

    async def switch_to(self, launcher: Launcher) -> None:
        """A failure is only logged: a client that heard the request may still raise the window."""
        try:
            await within(_SECONDS, self._clock, self._switch(launcher))
        except (Refusal, TimeoutError) as error:
            _log.warn("Focus did not switch: {error}", error=str(error) or "there was no answer")

    async def _switch(self, launcher: Launcher) -> None:
        pane, socket = launcher.tmux_pane or "", launcher.tmux_socket
        if socket and _TMUX_PANE.fullmatch(pane):
            await self._switch_tmux(["tmux", "-S", socket], pane)
        window, address = launcher.kitty_window_id or "", launcher.kitty_listen_on or ""
        is_reachable = address.startswith("unix:") and _KITTY_WINDOW.fullmatch(window)
        if is_reachable and self._may_control_kitty():
            argv = ["kitty", "@", f"--to={address}", "focus-window", f"--match=id:{window}"]
            (await run(self._machine, argv)).checked("focus the kitty window")

    async def _switch_tmux(self, tmux: list[str], pane: str) -> None:
        select = ["select-window", "-t", pane, ";", "select-pane", "-t", pane]
        watchers = ["list-clients", "-t", pane, "-F", "#{client_name}"]
        selected = await run(self._machine, [*tmux, *select, ";", *watchers])
        if not selected.checked("select the tmux pane").strip():
            # This moves the client that was used last, and fails harmlessly if there is none.
            await run(self._machine, [*tmux, "switch-client", "-t", pane])
