"""Disk space that is set aside, so that what frees space can still run on a full disk."""

import os
import shutil
from contextlib import suppress
from typing import NamedTuple

LARGEST_BYTES = 64 * 2**20
# With less than this, hardly anything can be written.
_FULL_BYTES = 2**18


class Use(NamedTuple):
    """As shares of the reserve: how much a use wants free, and how much it leaves for others."""

    wants: float
    leaves: float


FOR_STARTING, FOR_SUSPENDING, FOR_DESTROYING = Use(0.125, 0), Use(0.5, 0.375), Use(0.5, 0)


class DiskReserve:
    """A file in the data directory. Its methods block."""

    def __init__(self, data_directory: str) -> None:
        self._directory = data_directory
        self._path = os.path.join(data_directory, "reserve")

    def fill(self) -> None:
        """Only with room to spare, so that it never takes back what it has just given."""
        with suppress(OSError):
            size, held = self._size, self._held
            if held < size and shutil.disk_usage(self._directory).free > 3 * size:
                with open(self._path, "ab") as file:
                    if hasattr(os, "posix_fallocate"):
                        os.posix_fallocate(file.fileno(), 0, size)
                    else:
                        file.write(bytes(size - held))

    def draw(self, use: Use) -> None:
        """Give up as much as this use lacks."""
        with suppress(OSError):
            lacking = int(self._size * use.wants) - shutil.disk_usage(self._directory).free
            kept = max(int(self._size * use.leaves), self._held - lacking)
            if kept < self._held:
                os.truncate(self._path, kept)

    def shortage(self) -> str | None:
        """A sentence, if less is free than the reserve is meant to hold."""
        free = shutil.disk_usage(self._directory).free
        if free > self._size:
            return None
        state = "full" if free < _FULL_BYTES else f"nearly full ({free / 10**6:.1f} MB free)"
        return f"the disk is {state} at {self._directory}"

    @property
    def _size(self) -> int:
        return min(LARGEST_BYTES, shutil.disk_usage(self._directory).total // 16)

    @property
    def _held(self) -> int:
        return os.path.getsize(self._path) if os.path.exists(self._path) else 0


def is_full(directory: str) -> bool:
    with suppress(OSError):
        return shutil.disk_usage(directory).free < _FULL_BYTES
    return False
