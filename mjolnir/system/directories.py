"""Directories that a job works in before it publishes, and the removal of directories.

A job may be killed and run again while it is still dying. So each attempt has a directory of its
own, locked for as long as the attempt lives, and later attempts sweep away the unlocked ones.
"""

from __future__ import annotations

import errno
import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from mjolnir.protocol.frames import WireError
from mjolnir.system.platform import sync_file, unlock

_REMOVAL_ATTEMPTS = 20


@contextmanager
def scratch(beside: str, mode: int = 0o700) -> Iterator[str]:
    """A new directory next to a path. It is removed afterwards, unless it was renamed."""
    os.makedirs(os.path.dirname(beside), exist_ok=True)
    _sweep(beside, wait=False)
    path, lock = _claim(beside, mode)
    try:
        yield path
    finally:
        with suppress(OSError):
            remove_tree(path)
        os.close(lock)


def temporary_scratch() -> str:
    """What to make a small scratch directory beside, when it must be outside the checkout."""
    return os.path.join(temporary_directory(), f"mjolnir-{os.getuid()}")


def temporary_directory() -> str:
    return os.path.realpath(os.environ.get("TMPDIR") or "/tmp")


def publish(staged: str, directory: str) -> bool:
    """Rename a directory into place, unless something is there already."""
    try:
        os.rename(staged, directory)
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST, errno.ENOTDIR):
            raise
        return False
    return True


def sync(*paths: str) -> None:
    """They are on one drive. Emptying its cache is slow on macOS, so only the last does that."""
    for number, path in enumerate(paths, 1):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            (sync_file if number == len(paths) else os.fsync)(descriptor)
        finally:
            os.close(descriptor)


def remove(directory: str) -> None:
    """Remove a directory, and whatever unfinished attempts to make it have left."""
    directory = os.path.normpath(directory)
    if not os.path.isabs(directory) or not os.path.basename(directory):
        raise WireError("invalid", f"{directory!r} is not a directory that can be removed")
    # First, because an attempt that is still dying could yet publish.
    _sweep(directory, wait=True)
    remove_tree(directory)


def remove_tree(path: str) -> None:
    """Remove whatever is at a path, following no link. Others may be removing or adding too."""
    for attempts_left in reversed(range(_REMOVAL_ATTEMPTS)):
        try:
            _remove_once(path)
            break
        except OSError as error:
            if error.errno != errno.ENOTEMPTY or not attempts_left:
                raise


def _remove_once(top: str) -> None:
    pending, emptied = [top], []
    while pending:
        path = pending.pop()
        with suppress(FileNotFoundError):
            status = os.lstat(path)
            unlock(path, status)
            if not stat.S_ISDIR(status.st_mode):
                os.unlink(path)
                continue
            if status.st_mode & 0o700 != 0o700:
                os.chmod(path, 0o700)
            pending += (os.path.join(path, name) for name in os.listdir(path))
            emptied.append(path)
    for path in reversed(emptied):
        with suppress(FileNotFoundError):
            os.rmdir(path)


def _prefix(beside: str) -> str:
    return f".{os.path.basename(beside)}.partial-"


def _claim(beside: str, mode: int) -> tuple[str, int]:
    while True:
        path = os.path.join(os.path.dirname(beside), _prefix(beside) + os.urandom(6).hex())
        os.mkdir(path, mode)
        # A sweep can take the directory before we have locked it.
        with suppress(FileNotFoundError):
            lock = os.open(path, os.O_RDONLY)
            fcntl.flock(lock, fcntl.LOCK_EX)
            if os.path.isdir(path):
                return path, lock
            os.close(lock)


def _sweep(beside: str, wait: bool) -> None:
    parent, prefix = os.path.dirname(beside), _prefix(beside)
    names = os.listdir(parent) if os.path.isdir(parent) else []
    for path in (os.path.join(parent, name) for name in names if name.startswith(prefix)):
        with suppress(FileNotFoundError if wait else OSError):
            lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
                remove_tree(path)
            finally:
                os.close(lock)
