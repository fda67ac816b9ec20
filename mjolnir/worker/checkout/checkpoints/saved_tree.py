"""A checkpoint's working files as a Git tree: the same files that a diff shows."""

from __future__ import annotations

import os
from collections.abc import Iterator

from mjolnir.system.paths import Tree, parents
from mjolnir.worker.checkout.changes.trial_repository import TrialRepository
from mjolnir.worker.checkout.checkpoints import git_index
from mjolnir.worker.checkout.checkpoints.archive import Archive
from mjolnir.worker.checkout.checkpoints.manifest import Manifest, RepositoryState
from mjolnir.worker.checkout.checkpoints.restore import check_out_crlf
from mjolnir.worker.checkout.checkpoints.verify import from_index


def nested_in(manifest: Manifest, outer: RepositoryState) -> Iterator[tuple[str, RepositoryState]]:
    """The repositories directly inside one, which it does not ignore, by their paths in it."""
    tops = {state["path"] for state in manifest["repositories"]}
    for state in manifest["repositories"]:
        around = [path for path in ("", *parents(state["path"])) if path in tops]
        if state is not outer and around[-1:] == [outer["path"]] and not state["ignored"]:
            yield state["path"].removeprefix(os.path.join(outer["path"], "")), state


def pinned_commits(trial: TrialRepository, tree: str) -> dict[str, str]:
    """The commit of each submodule, by its path."""
    entries = git_index.tree_entries(trial.git, tree)
    return {entry.path: entry.object for entry in entries if entry.mode == git_index.GITLINK}


def saved_tree(trial: TrialRepository, archive: Archive, state: RepositoryState, base: str) -> str:
    """The files are converted as the user's own would be. The trial repository has every object.

    A nested repository that is no submodule of `base` counts as plain files.
    """
    submodules = pinned_commits(trial, base)
    nested = {
        path: saved_tree(trial, archive, inner, trial.git.empty_tree())
        for path, inner in nested_in(archive.manifest, state)
        if path not in submodules
    }
    unchanged = from_index(trial.git, state)
    files = Tree(trial.empty_directory("session"))
    git = trial.with_index(
        trial.as_user.in_work_tree(files.root), state["head"] or trial.git.empty_tree()
    )
    git_index.update_paths(git, state["index"]["removed"], "--force-remove")
    git_index.set_entries(git, state["index"]["added"])
    deleted = set(state["absent"]).difference(state["index"]["skip_worktree"])
    git_index.update_paths(git, deleted.union(nested), "--force-remove")
    modes = {
        p: git_index.EXECUTABLE if m & 0o100 else git_index.REGULAR
        for p, m in state["modes"].items()
    }
    git_index.set_entries(
        git, (e._replace(mode=modes[e.path]) for e in unchanged if e.path in modes)
    )
    crlf = {entry.path for entry in unchanged}.intersection(state["crlf"])
    check_out_crlf(git.using(GIT_DIR=trial.git.path), crlf)
    for file in state["files"]:
        archive.extract(file, files)
    git_index.update_paths(git, [*crlf, *(f["path"] for f in state["files"])], "--add", "--replace")
    for path, tree in nested.items():
        inner = git_index.tree_entries(git, tree)
        git_index.set_entries(git, (entry._replace(path=f"{path}/{entry.path}") for entry in inner))
    return git.text("write-tree")
