"""The repository that holds a session's base branch."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager

from mjolnir.protocol.checkouts import ORIGIN
from mjolnir.protocol.frames import WireError
from mjolnir.worker.checkout.creating.source import current_settings, local_repository
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.layout import CheckoutRepository
from mjolnir.worker.checkout.settings import configure


class BaseRepository:
    """A project that was cloned from a URL has a mirror, which follows the remote."""

    def __init__(self, repository: CheckoutRepository, mirror: str) -> None:
        self._repository = repository
        local = local_repository(repository["source"])
        self.is_mirror = local is None
        self.git = local or Git(mirror, {"GIT_DIR": mirror})

    @property
    def name(self) -> str:
        """The same for all of a repository's worktrees."""
        if self.is_mirror:
            return self._repository["source"]
        common = self.git.text("rev-parse", "--git-common-dir")
        return os.path.realpath(os.path.join(self.git.path, common)).removesuffix("/.git")

    def refresh(self) -> None:
        if not self.is_mirror:
            return
        with _locked(self.git.path):
            if not os.path.exists(os.path.join(self.git.path, "ready")):
                is_long = len(self._repository["start"] or "") > 40
                Git.create(self.git.path, "sha256" if is_long else "sha1", bare=True)
                settings = current_settings(self._repository, None)
                configure(self.git, (each for each in settings if each[0].startswith("user.")))
                self.git.run("config", ORIGIN, self._repository["source"])
                open(os.path.join(self.git.path, "ready"), "w").close()
            options = ("--quiet", "--no-tags", "--prune", "--no-write-fetch-head")
            self.git.run("fetch", *options, "origin", "+refs/heads/*:refs/heads/*")

    def base_branch(self, asked: str | None, preferred: str | None) -> str:
        """Unless one is asked for, it is the one that the session began on, or else the default."""
        current = None if self.is_mirror else self.git.branch()
        if asked is not None:
            # The current one may have no commit yet.
            if asked != current and not self._has_branch(asked):
                raise WireError("refused", f"{self.name} has no branch named {asked!r}")
            return asked
        if began := next(filter(self._has_branch, (preferred, self._repository["branch"])), None):
            return began
        usual = (self.git.branch(), *self._repository.get("default_branches", ()))
        found = [name for name in usual if name and self._has_branch(name)]
        if guess := next(filter(self.holds_start, found), None) or next(iter(found), current):
            return guess
        raise WireError("refused", f"{self.name} has none of the usual branches, so name one")

    def holds_start(self, branch: str) -> bool:
        """Whether the branch has all the history that the session began with."""
        start = self._repository["start"]
        return start is None or self.holds(branch, start)

    def _has_branch(self, name: str | None) -> bool:
        return bool(name and self.git.is_branch_name(name) and self.tip(name))

    def tip(self, branch: str) -> str | None:
        return self.git.ask("rev-parse", "--quiet", "--verify", f"refs/heads/{branch}")

    def holds(self, branch: str, commit: str) -> bool:
        tip = self.tip(branch)
        return bool(tip and self.git.present([commit]) and self.git.is_ancestor(commit, tip))

    @property
    def shared(self) -> list[str]:
        """History that the session has too, which no transfer need repeat."""
        return self.git.present([self._repository["start"] or ""])


@contextmanager
def _locked(directory: str) -> Iterator[None]:
    os.makedirs(directory, 0o700, exist_ok=True)
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
