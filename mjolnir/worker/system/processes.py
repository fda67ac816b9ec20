"""Finding and ending every process that belongs to a worker, and no other.

A process belongs if its environment has the worker's mark, or if it has no mark and its parent
belongs. So a process leaves, with its children, by starting with a mark of its own. A script's
mark starts with the worker's, so it outlives an agent but not the session.
"""

from __future__ import annotations

import os
import re
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from mjolnir.system.platform import IS_LINUX
from mjolnir.system.worker_directory import MARK_VARIABLE
from mjolnir.worker.journal.index import digest

_TERM_SECONDS = 2.0
_KILL_SECONDS = 10.0
_POLL_SECONDS = 0.02
_NAME_BYTES = 40
_MARK_IN_PROC = re.compile(rb"\0%s=([^\0]*)" % MARK_VARIABLE.encode())
_MARK_IN_PS = re.compile(rb".* %s=(\S*)" % MARK_VARIABLE.encode())


class OwnedProcess(NamedTuple):
    pid: int
    started: bytes  # Tells it from a later process with the same id.
    parent: int
    mark: bytes | None


def mark_of(directory: str) -> str:
    """It follows from the path alone, so it is known even when the directory is gone."""
    return digest(os.path.realpath(directory))


class ProcessFamily:
    """The processes of a mark, apart from this one. A member once seen stays one when orphaned."""

    def __init__(
        self, mark: str, with_scripts: bool = False, given: Mapping[int, str] | None = None
    ) -> None:
        """`given` has the marks of running children by id, since macOS hides that of a shell."""
        self._given = {} if given is None else given
        self._mark = mark.encode()
        self._with_scripts = with_scripts
        self._seen: set[tuple[int, bytes]] = set()

    def living(self, leader: int | None = None) -> set[int]:
        """`leader` is a member that may have just exited, whose group's orphans then belong."""
        found: list[OwnedProcess] = []
        unmarked: dict[int, list[OwnedProcess]] = {}
        for process in from_proc() if IS_LINUX else from_ps():
            mark = process.mark or self._given.get(process.pid, "").encode()
            if mark and self._with_scripts:
                mark = mark.partition(b".")[0]
            if mark == self._mark or process[:2] in self._seen:
                found.append(process)
            elif process.mark is None and not mark:
                unmarked.setdefault(process.parent, []).append(process)
        found += unmarked.pop(leader, ()) if leader else ()
        for process in found:
            found += unmarked.pop(process.pid, ())
        self._seen = {process[:2] for process in found}
        return {process.pid for process in found} - {os.getpid()}

    def end(self) -> set[int]:
        """Send TERM, and KILL to whatever outlasts it. This blocks, and returns the survivors."""
        kill_at = time.monotonic() + _TERM_SECONDS
        warned: set[int] = set()
        while (living := self.living()) and time.monotonic() < kill_at + _KILL_SECONDS:
            if time.monotonic() < kill_at:
                send_signal(living - warned, signal.SIGTERM)
                warned |= living
            else:
                send_signal(living, signal.SIGKILL)
            time.sleep(_POLL_SECONDS)
        return living


def send_signal(pids: set[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def describe_exit(status: int) -> str:
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def program_of(pid: int) -> str:
    """The first word of its command line, without a directory. The rest may hold a secret."""
    if IS_LINUX:
        command = _read(f"/proc/{pid}/cmdline").partition(b"\0")[0]
    else:
        argv = ["/bin/ps", "-o", "comm=", "-p", str(pid)]
        command = subprocess.run(argv, stdout=subprocess.PIPE, env={MARK_VARIABLE: "ps"}).stdout
    name = os.path.basename(command.strip()).partition(b" ")[0]
    return name[:_NAME_BYTES].decode(errors="replace")


def from_proc() -> Iterator[OwnedProcess]:
    for name in filter(str.isdigit, os.listdir("/proc")):
        # The program's name, in brackets, may hold anything.
        fields = _read(f"/proc/{name}/stat").rpartition(b")")[2].split()
        # A process whose first thread has exited shows as a zombie while the others run.
        if fields and (fields[0] != b"Z" or fields[17] != b"1"):
            mark = _MARK_IN_PROC.search(b"\0" + _read(f"/proc/{name}/environ"))
            yield OwnedProcess(int(name), fields[19], int(fields[1]), mark[1] if mark else None)


def from_ps() -> Iterator[OwnedProcess]:
    """macOS hides the environment of its own programs, such as `sh`, and lets nobody adopt orphans.

    So an orphan is given the leader of its group as its parent.
    """
    argv = ["/bin/ps", "axeww", "-o", "pid=,ppid=,pgid=,state=,lstart=,command="]
    # Its own mark keeps ps from being found as our child.
    environment = {"LC_ALL": "C", MARK_VARIABLE: "ps"}
    for line in subprocess.run(argv, stdout=subprocess.PIPE, env=environment).stdout.splitlines():
        fields = line.split(None, 9)
        if len(fields) == 10 and fields[0].isdigit() and not fields[3].startswith(b"Z"):
            pid, parent, group = map(int, fields[:3])
            mark = _MARK_IN_PS.match(line)
            started = b" ".join(fields[4:9])
            yield OwnedProcess(
                pid, started, group if parent == 1 else parent, mark[1] if mark else None
            )


def _read(path: str) -> bytes:
    """Nothing, if the process has gone or is another user's."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""
