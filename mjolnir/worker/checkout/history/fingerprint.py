"""Telling that a small checkout has not changed, in less time than Git takes to start."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterable

MOST_ENTRIES = 500
_IN_GIT = ("HEAD", "index", "packed-refs", "refs/heads", "reftable", "info/exclude")
# A second change could share a timestamp with one that is as recent as this.
_TICK_NS = 20 * 10**6
_COARSE_TICK_NS = 2 * 10**9


class TooLarge(Exception):
    """Git would be quicker."""


def fingerprint(directories: Iterable[str]) -> int | None:
    """A number that changes with any file below them, or None if that cannot be promised."""
    pending, now = list(directories), time.time_ns()
    seen: list[tuple[str, int, int, int]] = []
    while pending:
        if len(seen) + len(pending) > MOST_ENTRIES:
            raise TooLarge
        path = pending.pop()
        try:
            status = os.lstat(path)
            if path.endswith("/.git"):
                if not stat.S_ISDIR(status.st_mode):
                    raise TooLarge
                pending += (f"{path}/{name}" for name in _IN_GIT)
            elif stat.S_ISDIR(status.st_mode):
                pending += (f"{path}/{name}" for name in os.listdir(path))
                seen.append((path, 0, 0, 0))
            elif not is_settled(status, now):
                return None
            else:
                seen.append((path, status.st_ino, status.st_size, status.st_ctime_ns))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            return None
    return hash(frozenset(seen))


def is_settled(status: os.stat_result, now_ns: int) -> bool:
    """Whether another change would be sure to give the file another timestamp."""
    tick = _TICK_NS if status.st_ctime_ns % 10**9 else _COARSE_TICK_NS
    return now_ns - status.st_ctime_ns >= tick
