"""A session's terminal: one shell, as confined as the agent, that outlasts all who look at it."""

from __future__ import annotations

import asyncio
import fcntl
import os
import struct
import sys
import termios
from contextlib import suppress
from typing import NamedTuple

from mjolnir.confinement.request import confining, own_command
from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.protocol.json_values import as_count
from mjolnir.protocol.tunnel import Channel
from mjolnir.system.worker_directory import MARK_VARIABLE
from mjolnir.worker.acp.agent_process import drain
from mjolnir.worker.acp.agent_setup import AgentSetup
from mjolnir.worker.system.processes import program_of
from mjolnir.worker.tools import provided
from mjolnir.worker.tunnel.scrollback import Scrollback
from mjolnir.worker.tunnel.waiting import Signal, until_first_ends

_READ_BYTES = 2**16
_MOST_PROGRAMS = 32
# Not a login shell, whose profile would replace the session's PATH.
_SHELL = '[ -x "$SHELL" ] || SHELL=$(command -v bash || echo /bin/sh); export SHELL; exec "$SHELL"'
_VARIABLES = {"TERM": "xterm-256color", "COLORTERM": "truecolor"}


class Size(NamedTuple):
    rows: int
    columns: int

    @classmethod
    def of(cls, request: Json) -> Size:
        rows, columns = (as_count(request.get(name)) or 0 for name in cls._fields)
        if not (0 < rows < 2**16 and 0 < columns < 2**16):
            raise WireError("invalid", "A terminal needs its rows and columns.")
        return cls(rows, columns)


class Terminal:
    def __init__(self, setup: AgentSetup, archive: str, size: Size) -> None:
        self._loop = asyncio.get_running_loop()
        self._scrollback = Scrollback()
        self._changed = Signal()
        self._typed = bytearray()
        # A script's mark, so that it outlives an agent but not the session.
        self._mark = setup.children.script_mark("the terminal")
        self._children = setup.children
        self.clients = 0
        self.exit_status: int | None = None
        self._outer, inner = os.openpty()
        try:
            self.resize(size)
            self._start_shell(setup, archive, inner)
        except BaseException:
            os.close(self._outer)
            raise
        finally:
            os.close(inner)
        os.set_blocking(self._outer, False)
        self._loop.add_reader(self._outer, self._read)

    async def attach(self, channel: Channel, size: Size) -> int | None:
        """Until the client leaves, or the shell ends with this status."""
        channel.accept()
        self.resize(size)
        self.clients += 1
        try:
            await until_first_ends(self._show(channel), self._take_keys(channel), channel.closed())
        finally:
            self.clients -= 1
        return self.exit_status

    def resize(self, size: Size) -> None:
        if self.exit_status is None:
            fcntl.ioctl(self._outer, termios.TIOCSWINSZ, struct.pack("4H", *size, 0, 0))

    def programs(self) -> list[str]:
        """The shell's jobs. Unlike it and its confinement, each is a group apart. It blocks."""
        names = set()
        for pid in self._children.family(self._mark).living():
            with suppress(OSError):
                if os.getpgid(pid) != os.getsid(pid):
                    names.add(program_of(pid))
        return sorted(filter(None, names))[:_MOST_PROGRAMS]

    def _start_shell(self, setup: AgentSetup, archive: str, inner: int) -> None:
        shown = provided.paths(setup.launch)
        if sys.platform == "darwin":
            # Seatbelt judges a file by its path even when it is already open.
            shown[os.ttyname(inner)] = "write"
        confinement = setup.launch.get("confinement") if setup.confined else None
        prefix, added = confining(confinement, archive, shown)
        self._shell = setup.children.spawn(
            [*prefix, *own_command(archive, "login"), "/bin/sh", "-c", _SHELL],
            {**setup.command.environment, **added, **_VARIABLES, MARK_VARIABLE: self._mark},
            setup.launch["cwd"],
            self._exited,
            terminal=inner,
        )

    async def _show(self, channel: Channel) -> None:
        scrollback = self._scrollback
        unsent, place = scrollback.replay(), scrollback.end

        def has_news() -> bool:
            return scrollback.end > place or self.exit_status is not None

        while unsent or self.exit_status is None or scrollback.end > place:
            await channel.write(unsent)
            await self._changed.until(has_news)
            unsent, place = scrollback.after(place), scrollback.end

    async def _take_keys(self, channel: Channel) -> None:
        while keys := await channel.read():
            if self.exit_status is None:
                self._typed += keys
                self._write()
            await self._changed.until(lambda: not self._typed)

    def _write(self) -> None:
        try:
            with suppress(BlockingIOError):
                del self._typed[: os.write(self._outer, self._typed)]
        except OSError:
            self._typed.clear()
        if self._typed:
            self._loop.add_writer(self._outer, self._write)
        else:
            self._loop.remove_writer(self._outer)
            self._changed.notify()

    def _read(self) -> bool:
        try:
            data = os.read(self._outer, _READ_BYTES)
        except BlockingIOError:
            return False
        except OSError:  # How Linux says that nothing has the other end open.
            data = b""
        if not data:
            self._loop.remove_reader(self._outer)
        self._scrollback.add(data)
        self._changed.notify()
        return bool(data)

    def _exited(self) -> None:
        drain(self._read)
        self._loop.remove_reader(self._outer)
        self._loop.remove_writer(self._outer)
        os.close(self._outer)
        self._typed.clear()
        status = self._shell.returncode
        self.exit_status = status if status >= 0 else 128 - status
        self._changed.notify()
