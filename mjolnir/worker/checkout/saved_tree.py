"""A checkpoint's working files as a Git tree: the same files that a diff shows."""

from __future__ import annotations

import os
from collections.abc import Iterator

from mjolnir.worker.checkout import index
from mjolnir.worker.checkout.archive import Archive
from mjolnir.worker.checkout.manifest import Manifest, RepositoryState
from mjolnir.worker.checkout.merging import Bench
from mjolnir.worker.checkout.paths import Tree, parents
from mjolnir.worker.checkout.restore import check_out_crlf
from mjolnir.worker.checkout.verify import from_index


def nested_in(manifest: Manifest, outer: RepositoryState) -> Iterator[tuple[str, RepositoryState]]:
    """The repositories directly inside one, which it does not ignore, by their paths in it."""
    tops = {state["path"] for state in manifest["repositories"]}
    for state in manifest["repositories"]:
        around = [path for path in ("", *parents(state["path"])) if path in tops]
        if state is not outer and around[-1:] == [outer["path"]] and not state["ignored"]:
            yield state["path"].removeprefix(os.path.join(outer["path"], "")), state


def pinned_commits(bench: Bench, tree: str) -> dict[str, str]:
    """The commit of each submodule, by its path."""
    entries = index.tree_entries(bench.git, tree)
    return {entry.path: entry.object for entry in entries if entry.mode == index.GITLINK}


def saved_tree(bench: Bench, archive: Archive, state: RepositoryState, base: str) -> str:
    """The files are converted as the user's own would be. The bench has every object.

    A nested repository that is no submodule of `base` counts as plain files.
    """
    submodules = pinned_commits(bench, base)
    nested = {
        path: saved_tree(bench, archive, inner, bench.git.empty_tree())
        for path, inner in nested_in(archive.manifest, state)
        if path not in submodules
    }
    unchanged = from_index(bench.git, state)
    files = Tree(bench.empty_directory("session"))
    git = bench.with_index(
        bench.as_user.in_work_tree(files.root), state["head"] or bench.git.empty_tree()
    )
    index.update_paths(git, state["index"]["removed"], "--force-remove")
    index.set_entries(git, state["index"]["added"])
    deleted = set(state["absent"]).difference(state["index"]["skip_worktree"])
    index.update_paths(git, deleted.union(nested), "--force-remove")
    modes = {p: index.EXECUTABLE if m & 0o100 else index.REGULAR for p, m in state["modes"].items()}
    index.set_entries(git, (e._replace(mode=modes[e.path]) for e in unchanged if e.path in modes))
    crlf = {entry.path for entry in unchanged}.intersection(state["crlf"])
    check_out_crlf(git.using(GIT_DIR=bench.git.path), crlf)
    for file in state["files"]:
        archive.extract(file, files)
    index.update_paths(git, [*crlf, *(f["path"] for f in state["files"])], "--add", "--replace")
    for path, tree in nested.items():
        inner = index.tree_entries(git, tree)
        index.set_entries(git, (entry._replace(path=f"{path}/{entry.path}") for entry in inner))
    return git.text("write-tree")
