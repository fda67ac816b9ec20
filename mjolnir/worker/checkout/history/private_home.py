"""Taking a snapshot of an agent's private home.

It changes with every turn, and starting Git would take longer than the rest of a short one. So this
writes Git's loose objects itself.
"""

from __future__ import annotations

import hashlib
import json
import os
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress

from mjolnir.protocol.history import RepositorySnapshot
from mjolnir.system.paths import is_work_path, read_bytes
from mjolnir.worker.checkout.checkpoints.git_index import EXECUTABLE, LINK, REGULAR
from mjolnir.worker.checkout.history.fingerprint import is_settled
from mjolnir.worker.checkout.history.limits import LARGEST_FILE_BYTES, require_few_changes
from mjolnir.worker.checkout.history.shadow import ShadowRepository

_DIRECTORY = "40000"


class HomeTaker:
    def __init__(self, shadow: ShadowRepository) -> None:
        self._shadow = shadow
        self._root = shadow.git.path
        # The blob of each file that needs no reading while its stamp stays the same.
        self._note = os.path.join(shadow.directory, "blobs")
        self._skipped: list[str] = []
        self.added_bytes = 0

    def take(self) -> RepositorySnapshot:
        if not os.path.exists(self._note):
            self._shadow.create("sha1")
        known: dict[str, str] = json.loads(read_bytes(self._note) or "{}")
        now, files = time.time_ns(), dict(self._files_below(""))
        stamps = {p: f"{s.st_ino} {s.st_size} {s.st_ctime_ns} {p}" for p, s in files.items()}
        new = [status.st_size for path, status in files.items() if stamps[path] not in known]
        require_few_changes(len(new), sum(new))
        self.added_bytes, blobs = sum(new), {}
        for path, status in files.items():
            with suppress(FileNotFoundError):
                blobs[path] = known.get(stamps[path]) or self._add("blob", self._read(path, status))
        tree = self._add_tree({path: (_mode(files[path]), blob) for path, blob in blobs.items()})
        settled = {stamps[p]: blob for p, blob in blobs.items() if is_settled(files[p], now)}
        _write(self._note, json.dumps(settled).encode())
        return RepositorySnapshot(
            head=None,
            branch=None,
            committed=None,
            index=None,
            tree=tree,
            skipped=sorted(self._skipped),
            unfinished=None,
        )

    def _files_below(self, directory: str) -> Iterator[tuple[str, os.stat_result]]:
        names: list[str] = []
        with suppress(FileNotFoundError):
            names = os.listdir(os.path.join(self._root, directory))
        if directory and ".git" in names:
            self._skipped.append(directory)
            return
        for path in (directory + name for name in names if is_work_path(name)):
            with suppress(FileNotFoundError):
                status = os.lstat(os.path.join(self._root, path))
                if stat.S_ISDIR(status.st_mode):
                    yield from self._files_below(f"{path}/")
                elif status.st_size > LARGEST_FILE_BYTES:
                    self._skipped.append(path)
                elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                    yield path, status

    def _read(self, path: str, status: os.stat_result) -> bytes:
        full = os.path.join(self._root, path)
        if stat.S_ISLNK(status.st_mode):
            return os.fsencode(os.readlink(full))
        with open(os.open(full, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read(LARGEST_FILE_BYTES)

    def _add_tree(self, files: dict[str, tuple[str, str]]) -> str:
        """From each path's mode and blob."""
        entries = {path: entry for path, entry in files.items() if "/" not in path}
        directories: dict[str, dict[str, tuple[str, str]]] = {}
        for path in files.keys() - entries.keys():
            name, _, rest = path.partition("/")
            directories.setdefault(name, {})[rest] = files[path]
        # Git sorts a directory as if its name ended in a slash.
        entries |= {f"{name}/": (_DIRECTORY, self._add_tree(f)) for name, f in directories.items()}
        records = [
            os.fsencode(f"{entries[name][0]} {name.rstrip('/')}\0")
            + bytes.fromhex(entries[name][1])
            for name in sorted(entries, key=os.fsencode)
        ]
        return self._add("tree", b"".join(records))

    def _add(self, kind: str, content: bytes) -> str:
        data = f"{kind} {len(content)}\0".encode() + content
        name = hashlib.sha1(data, usedforsecurity=False).hexdigest()
        if not os.path.exists(path := os.path.join(self._shadow.objects, name[:2], name[2:])):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            _write(path, zlib.compress(data, 1))
        return name


def _mode(status: os.stat_result) -> str:
    if stat.S_ISLNK(status.st_mode):
        return LINK
    return EXECUTABLE if status.st_mode & stat.S_IXUSR else REGULAR


def _write(path: str, content: bytes) -> None:
    with open(f"{path}.new", "wb") as file:
        file.write(content)
    os.replace(file.name, path)
