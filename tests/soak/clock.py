"""A time of day that can jump, for the daemon and all that it starts, and for no other process."""

import shutil
import struct
import subprocess
from pathlib import Path

import pytest


class JumpingClock:
    def __init__(self, directory: Path) -> None:
        if not shutil.which("cc"):
            pytest.skip("there is no C compiler")
        self._file, library = directory / "clock-offset", directory / "clock.so"
        self._file.touch()
        self.set(0)
        options = ["-shared", "-fPIC", f'-DOFFSET="{self._file}"', "-o", library]
        subprocess.run(["cc", *options, Path(__file__).with_suffix(".c")], check=True)
        self.environ = {"LD_PRELOAD": str(library)}

    def set(self, offset: int) -> None:
        self.offset = offset
        with self._file.open("r+b") as file:
            file.write(struct.pack("q", offset))
