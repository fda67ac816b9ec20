"""Naming, finding and writing files below a directory without ever leaving it."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from mjolnir.protocol.frames import WireError

CHUNK_BYTES = 2**18
# macOS ignores these in a name, so they could disguise `.git`.
_IGNORABLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_NAMED_AT_MOST = 10


def is_relative(path: str) -> bool:
    """Whether a path goes straight down: not absolute, and without `.` or `..`."""
    return "\0" not in path and not {"", ".", ".."}.intersection(path.split("/"))


def is_work_path(path: str) -> bool:
    """Whether a path goes straight down, and stays out of Git's own files."""
    plain = path if path.isascii() else _IGNORABLE.sub("", path)
    return is_relative(path) and "/.git/" not in f"/{plain.lower()}/"


def is_within(path: str, directory: str) -> bool:
    return os.path.commonpath([path, directory]) == directory


def parents(path: str) -> Iterator[str]:
    """The directories that lead to a relative path, outermost first."""
    end = path.find("/")
    while end >= 0:
        yield path[:end]
        end = path.find("/", end + 1)


def all_parents(paths: Iterable[str]) -> set[str]:
    """The directories that lead to any of these relative paths."""
    innermost = {path.rpartition("/")[0] for path in paths} - {""}
    return innermost.union(*map(parents, innermost))


def named(paths: Iterable[str]) -> str:
    """Paths for a sentence. Quoting keeps a name's control characters out of a terminal."""
    every = sorted(set(paths))
    shown = ", ".join(
        path if path.isprintable() else ascii(path) for path in every[:_NAMED_AT_MOST]
    )
    more = len(every) - _NAMED_AT_MOST
    return f"{shown} and {more} more" if more > 0 else shown


def read_chunks(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def read_bytes(path: str) -> bytes:
    """The content of a small file. One that is missing is empty."""
    return b"".join(read_chunks(path)) if os.path.exists(path) else b""


def append(path: str, data: bytes) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "ab") as file:
        file.write(data)


def matches(path: str, pattern: str) -> bool:
    """Whether a glob pattern selects a file. `*` stays within a name, and `**` does not."""
    parts = pattern.split("/")
    reached = {0}
    for name in path.split("/"):
        reached |= {at + 1 for at in reached if parts[at:][:1] == ["**"]}
        fitting = [at for at in reached if at < len(parts) and fnmatchcase(name, parts[at])]
        reached = {at + 1 for at in fitting} | {at for at in fitting if parts[at] == "**"}
    return len(parts) in reached


def find(root: str, patterns: Sequence[str]) -> list[str]:
    """The files and links below `root` that any of the glob patterns selects."""
    for pattern in patterns:
        if not is_relative(pattern):
            raise WireError("invalid", f"the pattern {pattern!r} must be relative, without '..'")
    return sorted({path for pattern in patterns for path in _find(root, "", pattern.split("/"))})


def _find(directory: str, prefix: str, parts: list[str]) -> Iterator[str]:
    part, *rest = parts
    if part == "**" and rest:
        yield from _find(directory, prefix, rest)
    for entry in list(os.scandir(directory)) if os.path.isdir(directory) else []:
        path = prefix + entry.name
        if not fnmatchcase(entry.name, part):
            continue
        if part == "**" and entry.is_dir(follow_symlinks=False):
            yield from _find(entry.path, f"{path}/", parts)
        elif rest and part != "**":
            yield from _find(entry.path, f"{path}/", rest)
        elif not rest and (entry.is_symlink() or entry.is_file()):
            yield path


class Tree:
    """A directory in which no link is ever followed."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._directories: set[str] = set()

    def status(self, path: str) -> os.stat_result | None:
        """What is at a path. Nothing is at one that leads through a link."""
        try:
            is_known = path.rpartition("/")[0] in self._directories
            if is_known or all(map(self._is_directory, parents(path))):
                return os.lstat(f"{self.root}/{path}" if path else self.root)
            return None
        except FileNotFoundError:
            return None

    def directory(self, path: str) -> str:
        """Make a directory and those that lead to it, and give its full path."""
        for step in [*parents(path), path] if path else []:
            if not os.path.lexists(os.path.join(self.root, step)):
                os.makedirs(os.path.join(self.root, step), exist_ok=True)
            if not self._is_directory(step):
                raise WireError("refused", f"{named([step])} is a link or a file, not a directory")
        return os.path.join(self.root, path) if path else self.root

    def make_parents(self, path: str) -> str:
        """Make the directories that lead to a path, and give it in full."""
        directory, name = os.path.split(path)
        return os.path.join(self.directory(directory), name)

    def write(self, path: str, content: Iterable[bytes], mode: int | None = None) -> None:
        """Make a new file. Whatever is at the path already makes this fail."""
        with open(self.make_parents(path), "xb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode & 0o777)
            file.writelines(content)

    def copy(self, path: str, source: Tree) -> None:
        """Copy a file or a link, if the other tree has one at that path."""
        status, original = source.status(path), os.path.join(source.root, path)
        if status and stat.S_ISLNK(status.st_mode):
            os.symlink(os.readlink(original), self.make_parents(path))
        elif status and stat.S_ISREG(status.st_mode):
            self.write(path, read_chunks(original), status.st_mode)

    def _is_directory(self, path: str) -> bool:
        if path not in self._directories:
            if not stat.S_ISDIR(os.lstat(os.path.join(self.root, path)).st_mode):
                return False
            self._directories.add(path)
        return True
