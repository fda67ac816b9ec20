"""The project that a directory belongs to, found without running Git."""

import os
from functools import lru_cache
from pathlib import Path

from mjolnir.monitor.adapters.tail import open_regular

_LONGEST_LINK = 4096


@lru_cache(4096)
def project_name(cwd: str) -> str:
    """Its repository's name, which for a linked worktree is the main one's. Else its own."""
    directory = Path(cwd)
    for top in (directory, *directory.parents) if directory.is_absolute() else ():
        if os.path.exists(top / ".git"):
            return (_main_worktree(top) or top).name
    # Claude's worktrees are soon removed, and their repository may be too.
    return Path(cwd.partition("/.claude/worktrees/")[0]).name


def _main_worktree(top: Path) -> Path | None:
    try:
        with open_regular(str(top / ".git")) as file:
            link = file.readline(_LONGEST_LINK).decode(errors="replace")
    except OSError:
        return None
    private = Path(os.path.normpath(top / link.removeprefix("gitdir:").strip()))
    return private.parents[2] if private.parts[-3:-1] == (".git", "worktrees") else None
