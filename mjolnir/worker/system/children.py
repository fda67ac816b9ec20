"""The worker's child processes. It reaps them all, so none may be started through asyncio."""

from __future__ import annotations

import asyncio
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from mjolnir.system.libc import adopt_orphans
from mjolnir.system.worker_directory import MARK_VARIABLE
from mjolnir.worker.journal.index import digest
from mjolnir.worker.system.processes import ProcessFamily, mark_of

T = TypeVar("T")


class Children:
    def __init__(self, directory: str, umask: int) -> None:
        self._mark = mark_of(directory)
        self._marks: dict[int, str] = {}
        self._family = self.family(self._mark)
        self._umask = umask
        self._watched: dict[int, tuple[subprocess.Popen[bytes], Callable[[], None]]] = {}
        self._threads = 0
        self._loop = asyncio.get_running_loop()
        self._loop.add_signal_handler(signal.SIGCHLD, self._reap)
        adopt_orphans()

    def spawn(
        self,
        argv: Sequence[str],
        environment: Mapping[str, str],
        cwd: str,
        on_exit: Callable[[], None],
        one_pipe: bool = False,
        terminal: int | None = None,
    ) -> subprocess.Popen[bytes]:
        """Start a program in a session of its own, with the user's umask.

        It gets three pipes, or no input and one pipe for all its output, or a terminal.
        """
        streams = (subprocess.PIPE,) * 3 if terminal is None else (terminal,) * 3
        if one_pipe:
            streams = subprocess.DEVNULL, subprocess.PIPE, subprocess.STDOUT
        process = subprocess.Popen(
            argv,
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            bufsize=0,
            env=environment,
            cwd=cwd,
            umask=self._umask,
            start_new_session=True,
        )
        self._watched[process.pid] = (process, on_exit)
        self._marks[process.pid] = environment.get(MARK_VARIABLE, "")
        return process

    def family(self, mark: str) -> ProcessFamily:
        return ProcessFamily(mark, given=self._marks)

    async def in_thread(self, work: Callable[[], T]) -> T:
        """For work that waits for children of its own. Until it ends, none is reaped here."""
        self._threads += 1
        try:
            return await self._loop.run_in_executor(None, work)
        finally:
            self._threads -= 1
            self._reap()

    def note_descendants(self, child: int) -> None:
        """Remember who is whose child, before a parent's exit hides it."""
        self._family.living(leader=child)

    async def end_all(self) -> None:
        """End all but the scripts of this worker, and of any earlier one in its directory."""
        await self._end(self._family)

    def script_mark(self, command_id: str) -> str:
        return f"{self._mark}.{digest(command_id)}"

    async def end_script(self, command_id: str) -> None:
        await self._end(self.family(self.script_mark(command_id)))

    async def _end(self, family: ProcessFamily) -> None:
        await self._loop.run_in_executor(None, family.end)
        self._reap()

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while not self._threads and (exited := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = exited
                if pid in self._watched:
                    process, on_exit = self._watched.pop(pid)
                    del self._marks[pid]
                    process.returncode = os.waitstatus_to_exitcode(status)
                    on_exit()
