"""The worker's child processes. It reaps them all, so none may be started through asyncio."""

from __future__ import annotations

import asyncio
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from mjolnir.worker.libc import adopt_orphans
from mjolnir.worker.processes import Family


class Children:
    def __init__(self, directory: str, umask: int) -> None:
        self._family = Family(directory)
        self._umask = umask
        self._watched: dict[int, tuple[subprocess.Popen[bytes], Callable[[], None]]] = {}
        self._loop = asyncio.get_running_loop()
        self._loop.add_signal_handler(signal.SIGCHLD, self._reap)
        adopt_orphans()

    def spawn(
        self,
        argv: Sequence[str],
        environment: Mapping[str, str],
        cwd: str,
        on_exit: Callable[[], None],
    ) -> subprocess.Popen[bytes]:
        """Start a program on three pipes, in a session of its own, with the user's umask."""
        process = subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            env=environment,
            cwd=cwd,
            umask=self._umask,
            start_new_session=True,
        )
        self._watched[process.pid] = (process, on_exit)
        return process

    def note_descendants(self) -> None:
        """Remember who is whose child, before a parent's exit hides it."""
        self._family.living()

    async def end_all(self) -> None:
        """End every process of this worker, and of any earlier one in its directory."""
        await self._loop.run_in_executor(None, self._family.end)
        self._reap()

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (exited := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = exited
                if pid in self._watched:
                    process, on_exit = self._watched.pop(pid)
                    process.returncode = os.waitstatus_to_exitcode(status)
                    on_exit()
