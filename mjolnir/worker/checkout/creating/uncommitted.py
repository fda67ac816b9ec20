"""Bringing a clone what its source has not committed: changes, and chosen ignored files."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence
from contextlib import suppress

from mjolnir.system.directories import scratch, temporary_scratch
from mjolnir.system.paths import Tree, find, is_work_path, named, parents
from mjolnir.worker.checkout.checkpoints import git_index
from mjolnir.worker.checkout.checkpoints.ignored_files import keep_ignored
from mjolnir.worker.checkout.git import Git

_SNAPSHOT_REF = "refs/mj/snapshot"
OWN_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Mjolnir"), ("EMAIL", "mjolnir@localhost"))
}


def copy_changes(source: Git, clone: Git, notices: list[str]) -> str:
    """Copy the index and the changed files, and give a commit of the result."""
    head = clone.head()
    changes = git_index.read_index(source, head)[1]
    if objects := git_index.staged_objects(changes):
        clone.add_pack(source.pack(objects))
    git_index.change_entries(clone, changes)
    paths = sorted({path.rstrip("/") for path in source.changed_paths()})
    repositories = {p for p in paths if os.path.lexists(os.path.join(source.path, p, ".git"))}
    if repositories:
        notices.append(f"Changes in nested repositories were not copied: {named(repositories)}.")
    paths = [path for path in paths if path not in repositories]
    for path in paths:
        _delete(clone.path, path)
    theirs, ours = Tree(source.path), Tree(clone.path)
    for path in paths:
        ours.copy(path, theirs)
    return _snapshot(clone, head)


def copy_ignored(source: str, clone: Git, patterns: Sequence[str], notices: list[str]) -> set[str]:
    """Copy files such as `.env`, see to it that the clone ignores them, and give their paths."""
    theirs, ours = Tree(source), Tree(clone.path)
    copied = set()
    for pattern in (os.path.normpath(pattern) for pattern in patterns):
        paths = list(filter(is_work_path, find(source, [pattern, f"{pattern}/**"])))
        if not paths:
            notices.append(f"Nothing in {source} matches {pattern}, so it was not copied.")
        for path in paths:
            if ours.status(path) is None:
                ours.copy(path, theirs)
                copied.add(path)
    keep_ignored(clone, copied)
    return copied


def _delete(root: str, path: str) -> None:
    status = Tree(root).status(path)
    if status and not stat.S_ISDIR(status.st_mode):
        os.unlink(os.path.join(root, path))
        with suppress(OSError):
            for parent in reversed(list(parents(path))):
                os.rmdir(os.path.join(root, parent))


def _snapshot(git: Git, head: str | None) -> str:
    """With this commit, `apply` can tell the session's changes from those that it began with."""
    with scratch(temporary_scratch()) as directory:
        staging = git_index.with_index_copy(git, os.path.join(directory, "index"))
        staging.run("add", "--all")
        tree = staging.text("write-tree")
    options = ("--no-gpg-sign", "-m", "Uncommitted changes", *(("-p", head) if head else ()))
    commit = git.using(**OWN_IDENTITY).text("commit-tree", *options, tree)
    git.set_refs({_SNAPSHOT_REF: commit})
    return commit
