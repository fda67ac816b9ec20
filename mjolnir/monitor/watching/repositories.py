"""What Git says of a session's directory. It only reads, and it blocks."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

_SECONDS = 5


@frozen
class Repository:
    """Outside Git it has only a name."""

    name: str = ""
    branch: str = ""
    head: str = ""


@frozen
class Git:
    _environ: Mapping[str, str]

    def describe(self, cwd: str) -> Repository:
        """A linked worktree has the name of its main one."""
        directory = Path(cwd)
        top = next((d for d in (directory, *directory.parents) if os.path.exists(d / ".git")), None)
        if top is None or not directory.is_absolute():
            return Repository(directory.name)
        asked = ("--path-format=absolute", "--git-common-dir", "HEAD", "--abbrev-ref", "HEAD")
        match self._lines(top, "rev-parse", *asked):
            case [common, head, branch]:
                main = Path(common).parent if Path(common).name == ".git" else top
                return Repository(main.name, "" if branch == "HEAD" else branch, head)
        return Repository(top.name, "".join(self._lines(top, "branch", "--show-current")))

    def is_reverted(self, cwd: str, commit: str) -> bool:
        reverting = f"--grep=This reverts commit {commit}"
        return bool(self._lines(Path(cwd), "rev-list", "-1", "--all", reverting, f"^{commit}"))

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
