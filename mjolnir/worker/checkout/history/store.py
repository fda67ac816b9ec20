"""The directory that holds a session's turn history, and the rule that bounds it."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from mjolnir.protocol.frames import WireError
from mjolnir.protocol.history import PRIVATE_HOME, FilesSnapshot
from mjolnir.system import worker_directory
from mjolnir.system.paths import read_bytes
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.history.shadow import ShadowRepository
from mjolnir.worker.checkout.layout import Checkout, below, repository_of
from mjolnir.worker.journal.index import digest

KEPT_SNAPSHOTS = 500
KEPT_BYTES = 256 * 2**20
# Pruning rewrites every object, so it waits until there is this much to gain.
_SLACK = 1.25


class KeptSnapshot(NamedTuple):
    files: FilesSnapshot
    size: int  # The bytes that it added to those before it.


class HistoryStore:
    def __init__(
        self, directory: str, checkout: Checkout, environment: Mapping[str, str] | None = None
    ) -> None:
        self.directory = directory
        self.checkout = checkout
        self._environment = dict(environment or {})
        self._list = os.path.join(directory, "snapshots")

    @property
    def repositories(self) -> dict[str, str]:
        """Where each repository and submodule is now, by its name in a snapshot."""
        found = {
            below(each["destination"], inner): below(each["path"], inner)
            for each in self.checkout["repositories"]
            for inner in ("", *each["submodules"])
        }
        return {name: path for name, path in found.items() if os.path.exists(f"{path}/.git")}

    def shadow(self, name: str) -> ShadowRepository:
        directory = os.path.join(self.directory, digest(name))
        if name == PRIVATE_HOME:
            home = os.path.join(os.path.dirname(self.directory), worker_directory.HOME)
            return ShadowRepository(directory, home, None, self._environment)
        if (path := self.repositories.get(name)) is None:
            raise WireError("refused", f"{name or 'the checkout'} is no longer a Git repository")
        own = Git.at(path).using(**self._environment)
        return ShadowRepository(directory, path, own, self._environment)

    def readable(self, name: str) -> ShadowRepository:
        """As `shadow`, but that of a submodule which has been removed can still be read."""
        if name in self.repositories:
            return self.shadow(name)
        directory = os.path.join(self.directory, digest(name))
        return ShadowRepository(directory, directory, None, self._environment)

    def prefix(self, name: str) -> str:
        """What leads from the primary repository to another, for the paths that people see."""
        relative = os.path.relpath(f"/{name}", f"/{repository_of(self.checkout)['destination']}")
        return "" if relative == "." else f"{relative}/"

    @contextmanager
    def locked(self, how: int = fcntl.LOCK_SH) -> Iterator[None]:
        if not os.path.isdir(self.directory):
            raise _not_kept()
        descriptor = os.open(self.directory, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, how)
            yield
        finally:
            os.close(descriptor)

    def kept(self) -> list[KeptSnapshot]:
        """Oldest first."""
        return [KeptSnapshot(*each) for each in json.loads(read_bytes(self._list) or "[]")]

    def require(self, *snapshots: FilesSnapshot) -> None:
        kept = [each.files for each in self.kept()]
        if not all(snapshot in kept for snapshot in snapshots):
            raise _not_kept()

    def keep(self, files: FilesSnapshot, size: int) -> None:
        kept = self.kept()
        if kept and kept[-1].files == files:
            return
        kept.append(KeptSnapshot(files, size))
        is_over = len(_newest(kept, _SLACK)) < len(kept)
        self.replace(kept := _newest(kept, 1) if is_over else kept)
        if is_over:
            for name in files:
                self.shadow(name).keep_only(
                    [each.files[name] for each in kept if name in each.files]
                )

    def replace(self, kept: list[KeptSnapshot]) -> None:
        with open(f"{self._list}.new", "w") as file:
            file.write(json.dumps(kept))
        os.replace(file.name, self._list)


def _newest(kept: list[KeptSnapshot], slack: float) -> list[KeptSnapshot]:
    """Those within the limits. The last two always stay, so that a turn can be undone."""
    room = KEPT_BYTES * slack
    for count, each in enumerate(reversed(kept)):
        room -= each.size
        if count >= 2 and (room < 0 or count >= KEPT_SNAPSHOTS * slack):
            return kept[-count:]
    return kept


def _not_kept() -> WireError:
    return WireError("refused", "the record of the files at that turn is no longer kept")
