"""What Git says of a session's directory. It only reads, and it blocks."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import evolve, frozen

_SECONDS = 5


@frozen
class RepositoryFacts:
    """Outside Git it has only a name."""

    name: str = ""
    branch: str = ""
    head: str = ""


@frozen
class _Answer:
    repository: RepositoryFacts
    files: Sequence[str] = ()
    """Git replaces one of these whenever the answer changes."""
    stamps: object = None
    """Theirs from before the question was asked."""


class RepositoryReader:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._answers: dict[Path, _Answer] = {}

    def describe(self, cwd: str) -> RepositoryFacts:
        """A linked worktree has the name of its main one."""
        directory = Path(cwd)
        top = next((d for d in (directory, *directory.parents) if os.path.exists(d / ".git")), None)
        if top is None or not directory.is_absolute():
            return RepositoryFacts(directory.name)
        answer = self._answers.get(top, _Answer(RepositoryFacts()))
        stamps = {file: _stamp(file) for file in answer.files}
        if not stamps or stamps != answer.stamps:
            answer = self._answers[top] = evolve(self._ask(top), stamps=stamps)
        return answer.repository

    def is_reverted(self, cwd: str, commit: str) -> bool:
        reverting = f"--grep=This reverts commit {commit}"
        return bool(self._lines(Path(cwd), "rev-list", "-1", "--all", reverting, f"^{commit}"))

    def _ask(self, top: Path) -> _Answer:
        folders = ("--path-format=absolute", "--git-dir", "--git-common-dir")
        match self._lines(top, "rev-parse", *folders, "HEAD", "--symbolic-full-name", "HEAD"):
            case [own, common, head, ref]:
                main = Path(common).parent if Path(common).name == ".git" else top
                branch = "" if ref == "HEAD" else ref.removeprefix("refs/heads/")
                names = ("HEAD", ref, "packed-refs", "reftable/tables.list")
                files = [f"{folder}/{name}" for folder in {own, common} for name in names]
                return _Answer(RepositoryFacts(main.name, branch, head), files)
        return _Answer(
            RepositoryFacts(top.name, "".join(self._lines(top, "branch", "--show-current")))
        )

    def _lines(self, directory: Path, *arguments: str) -> list[str]:
        environ = {k: v for k, v in self._environ.items() if not k.startswith("GIT_")}
        try:
            output = subprocess.check_output(
                ["git", *arguments],
                cwd=directory,
                env={**environ, "GIT_NO_LAZY_FETCH": "1"},
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_SECONDS,
            )
        except (OSError, ValueError, subprocess.SubprocessError):
            return []
        return output.decode(errors="replace").splitlines()


def _stamp(file: str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns
