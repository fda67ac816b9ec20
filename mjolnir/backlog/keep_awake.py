"""Keeping this machine from sleeping while work runs, where the system allows it."""

import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from twisted.internet.interfaces import IReactorTime
from twisted.internet.protocol import ProcessProtocol
from twisted.internet.task import deferLater
from twisted.logger import Logger
from twisted.python.failure import Failure

from mjolnir.concurrency import Signal, Tasks, any_of
from mjolnir.model.errors import Refusal
from mjolnir.targets.machine import Machine

_log = Logger()

# No machine falls asleep sooner, and a short turn then costs no process.
_CHECK_SECONDS = 10
_INHIBIT = ("systemd-inhibit", "--who=Mjolnir", "--why=Agents are working")
# Best first. Each lasts until `cat` loses its input, so none outlives the daemon.
_COMMANDS: dict[str, list[Sequence[str]]] = {
    "darwin": [("caffeinate", "-i", "-s", "cat")],
    "linux": [
        (*_INHIBIT, "--what=idle:sleep:handle-lid-switch", "cat"),
        (*_INHIBIT, "--what=idle", "cat"),
    ],
}


class KeepAwake:
    def __init__(
        self,
        clock: IReactorTime,
        machine: Machine,
        is_working: Callable[[], bool],
        signals: Sequence[Signal],
    ) -> None:
        self._clock = clock
        self._machine = machine
        self._is_working = is_working
        self._signals = signals
        self._tasks = Tasks()

    def start(self) -> None:
        self._tasks.start_loop("keeping the machine awake", self._clock, self._watch)

    async def stop(self) -> None:
        await self._tasks.stop()

    async def _watch(self) -> None:
        while True:
            if not self._is_working():
                await any_of(*self._signals)
            await deferLater(self._clock, _CHECK_SECONDS)
            if self._is_working():
                await self._while_working()

    async def _while_working(self) -> None:
        for command in _COMMANDS.get(sys.platform, ()):
            with suppress(Refusal):
                if await self._held_until_idle(command):
                    return
        _log.info("This system does not let Mjolnir keep it awake")
        while self._is_working():
            await deferLater(self._clock, _CHECK_SECONDS)

    async def _held_until_idle(self, command: Sequence[str]) -> bool:
        inhibitor = _Inhibitor()
        await self._machine.spawn(command, inhibitor)
        try:
            while self._is_working() and not inhibitor.has_ended:
                await deferLater(self._clock, _CHECK_SECONDS)
            return not inhibitor.has_ended
        finally:
            if inhibitor.transport and not inhibitor.has_ended:
                inhibitor.transport.closeStdin()


class _Inhibitor(ProcessProtocol):
    has_ended = False

    def processEnded(self, reason: Failure) -> None:
        self.has_ended = True
