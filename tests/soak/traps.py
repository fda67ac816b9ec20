"""Holding an activity at a chosen point, so that a fault falls inside it however busy the machine.

A trap is a directory. `git.sh` or `witness.py` finds its own place named there, writes `sprung`,
and waits for `lock`.
"""

import fcntl
import json
import shutil
from contextlib import suppress
from pathlib import Path

import psutil


class Trap:
    def __init__(self, directory: Path, place: str, setting: str) -> None:
        self._directory = directory
        directory.mkdir()
        self._lock = (directory / "lock").open("w")
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        (directory / place).write_text(f"{setting}\n")

    @property
    def caught(self) -> dict | None:
        with suppress(FileNotFoundError, ValueError):
            return json.loads((self._directory / "sprung").read_text())
        return None

    @property
    def git_calls(self) -> int:
        calls = self._directory / "calls"
        return calls.stat().st_size if calls.exists() else 0

    def job(self) -> psutil.Process | None:
        """The process whose call of Git is held, unless that is a worker."""
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if str(self._directory / "lock") in process.cmdline():
                    caller = process.parent().parent()
                    command = caller.cmdline()
                    is_job = any(each.endswith(".pyz") for each in command)
                    return caller if is_job and command[-1] != "serve" else None
        return None

    def release(self) -> None:
        fcntl.flock(self._lock, fcntl.LOCK_UN)

    def close(self) -> None:
        self.release()
        self._lock.close()
        shutil.rmtree(self._directory, ignore_errors=True)
