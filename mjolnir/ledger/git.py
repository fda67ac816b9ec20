"""Reading a repository's history. It is never written. Everything here blocks."""

import re
import subprocess
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from attrs import frozen

from mjolnir.model.errors import Failed

_PATIENCE_SECONDS = 30
_RELEASE = re.compile(r"v\d+\.\d+\.\d+")
_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{7,64})\b")


class Tag(NamedTuple):
    at: int
    version: tuple[int, ...]
    commit: str


class Commit(NamedTuple):
    authored_at: int
    parents: list[str]


@frozen
class GitHistory:
    """Each method raises Failed unless `directory` is in a repository."""

    _environ: Mapping[str, str]

    def head(self, directory: str) -> str:
        return self._run(directory, "rev-parse", "--verify", "HEAD").strip()

    def releases(self, directory: str) -> list[Tag]:
        """In order of time. A lightweight tag has that of its commit."""
        fields = "%(refname:strip=2) %(creatordate:unix) %(objectname) %(*objectname)"
        lines = self._run(directory, "for-each-ref", f"--format={fields}", "refs/tags/v*")
        return sorted(
            Tag(int(at), tuple(map(int, name[1:].split("."))), objects[-1])
            for name, at, *objects in map(str.split, lines.splitlines())
            if _RELEASE.fullmatch(name) and objects
        )

    def commits(self, directory: str, tips: Iterable[str]) -> dict[str, Commit]:
        lines = self._log(directory, tips, "--format=%H %at %P").splitlines()
        return {name: Commit(int(at), parents) for name, at, *parents in map(str.split, lines)}

    def reverts(
        self, directory: str, revisions: Iterable[str], *options: str
    ) -> dict[str, list[str]]:
        """What each commit that `git revert` made says that it reverts, perhaps abbreviated."""
        search = ("-z", "--format=%H %B", "--fixed-strings", "--grep=This reverts commit")
        messages = self._log(directory, revisions, *search, *options).split("\0")
        return {each.split(None, 1)[0]: _REVERTS.findall(each) for each in messages if each}

    def _log(self, directory: str, revisions: Iterable[str], *options: str) -> str:
        arguments = ("log", "--no-show-signature", "--ignore-missing", *options, "--stdin")
        return self._run(directory, *arguments, given="".join(f"{each}\n" for each in revisions))

    def _run(self, directory: str, *arguments: str, given: str = "") -> str:
        # The daemon's own GIT_DIR would take the place of every repository.
        environ = {k: v for k, v in self._environ.items() if not k.startswith("GIT_")}
        try:
            done = subprocess.run(
                ["git", "-C", directory, *arguments],
                input=given,
                env={**environ, "GIT_NO_LAZY_FETCH": "1"},
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_PATIENCE_SECONDS,
            )
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            raise Failed(f"git could not be run: {error}") from error
        if done.returncode:
            raise Failed(done.stderr.strip() or f"git exited with status {done.returncode}")
        return done.stdout
