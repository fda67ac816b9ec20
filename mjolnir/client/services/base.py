"""What `mj` needs of a service manager."""

import re
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mjolnir.client.errors import ClientError
from mjolnir.locations import Locations

RESTART_SECONDS = 5
STOP_SECONDS = 60

_COMMAND_SECONDS = 90


class Program(NamedTuple):
    """Agents get `umask`, as they would that of a shell."""

    argv: Sequence[str]
    environment: Mapping[str, str]
    umask: int


class Service(ABC):
    # What the user should know once it is installed.
    advice: str

    def __init__(self, name: str, locations: Locations, environ: Mapping[str, str]) -> None:
        self._name = name
        self._locations = locations
        self._environ = environ

    @property
    @abstractmethod
    def file(self) -> Path:
        """It is installed if this exists."""

    @property
    @abstractmethod
    def complaints(self) -> str:
        """Where to read why the daemon refused to start."""

    @abstractmethod
    def definition(self, program: Program) -> bytes:
        """What `file` should hold. Workers must outlive the program, however it ends."""

    @abstractmethod
    def enable(self) -> None:
        """Take up `file` as it is now. The daemon is not running."""

    @abstractmethod
    def disable(self) -> None:
        """The daemon is not running."""

    @abstractmethod
    def start(self) -> int | None:
        """The daemon's process id, unless it has ended already."""

    def _run(self, *argv: str) -> str:
        try:
            done = subprocess.run(
                argv,
                env=self._environ,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_COMMAND_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ClientError(f"cannot run {argv[0]}: {error}") from None
        if done.returncode != 0:
            why = done.stderr.strip() or f"exit status {done.returncode}"
            raise ClientError(f"`{' '.join(argv)}` failed: {why}")
        return done.stdout


def process_id(output: str) -> int | None:
    """The number that ends it. Zero stands for none."""
    number = re.search(r"\d+$", output.strip())
    return int(number[0]) or None if number else None
