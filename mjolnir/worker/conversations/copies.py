"""Choosing between two copies of a file, and putting one in place of the other."""

from __future__ import annotations

import os
import shutil
import stat

from mjolnir.system.directories import scratch, sync
from mjolnir.system.paths import CHUNK_BYTES, Tree


def is_file(tree: Tree, path: str) -> bool:
    """Whether a plain file is there, with no link on the way."""
    status = tree.status(path)
    return status is not None and stat.S_ISREG(status.st_mode)


def agree(one: str, other: str) -> bool:
    """Whether the shorter file is the beginning of the longer."""
    with open(one, "rb") as first, open(other, "rb") as second:
        while (ours := first.read(CHUNK_BYTES)) and (theirs := second.read(CHUNK_BYTES)):
            if ours[: len(theirs)] != theirs[: len(ours)]:
                return False
    return True


def extends(one: str, other: str) -> bool:
    return os.path.getsize(one) > os.path.getsize(other) and agree(one, other)


def later(held: str, offered: str) -> str:
    """A conversation mostly grows at its end, and then no clock has to be trusted."""
    measure = os.path.getsize if agree(held, offered) else os.path.getmtime
    return offered if measure(offered) > measure(held) else held


def install(source: str, tree: Tree, path: str) -> None:
    """Copy a file, whole or not at all. It is dated now, since agents delete what looks old."""
    destination = tree.make_parents(path)
    with scratch(os.path.join(tree.root, "mjolnir-conversation")) as directory:
        staged = shutil.copyfile(source, os.path.join(directory, "file"))
        os.chmod(staged, 0o600 | os.stat(source).st_mode & 0o100)
        sync(staged)
        os.replace(staged, destination)
    sync(os.path.dirname(destination))
