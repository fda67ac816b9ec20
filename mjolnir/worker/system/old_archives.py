"""Clearing away the worker's archives of other versions, once nothing runs from them."""

from __future__ import annotations

import fcntl
import glob
import os
import time
from contextlib import suppress

# Another daemon, of another version, may use the same host now and then.
_KEPT_SECONDS = 7 * 24 * 3600


def hold(archive: str) -> None:
    """Keep it for the life of this process, which imports from it as it goes."""
    with suppress(OSError):
        fcntl.flock(os.open(archive, os.O_RDONLY), fcntl.LOCK_SH)
        os.utime(archive)


def prune(directory: str) -> None:
    """The pattern takes in what a broken transfer left."""
    for path in glob.glob(f"{glob.escape(directory)}/worker-*.pyz*"):
        with suppress(OSError), open(path, "r+b") as file:
            if time.time() - os.path.getmtime(path) > _KEPT_SECONDS:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                os.unlink(path)
