"""The processes of the soak's own namespace, which holds no others."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil


def holder_of(pid_file: Path) -> psutil.Process | None:
    """The process that the file names and that has it open, in a container or not."""
    try:
        pid, file = pid_file.read_text().strip(), pid_file.stat()
    except FileNotFoundError:
        return None
    for process in psutil.process_iter():
        directory = Path("/proc", str(process.pid))
        with suppress(OSError):
            # Its id in each namespace, the innermost last.
            pids = re.search(r"^NSpid:(.*)", (directory / "status").read_text(), re.M)[1].split()
            if pids[-1] == pid and any(_is(each, file) for each in (directory / "fd").iterdir()):
                return psutil.Process(process.pid)
    return None


def _is(descriptor: Path, file: os.stat_result) -> bool:
    with suppress(OSError):
        return os.path.samestat(descriptor.stat(), file)
    return False


def census() -> Iterator[list[str]]:
    """The command of each process, but for the soak and its reaper."""
    for process in psutil.process_iter(["cmdline"]):
        if process.pid not in (os.getpid(), os.getppid()) and process.info["cmdline"]:
            yield process.info["cmdline"]


def open_files(process: psutil.Process) -> list[str]:
    found = []
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            found.append(os.readlink(descriptor))
    return sorted(found)
