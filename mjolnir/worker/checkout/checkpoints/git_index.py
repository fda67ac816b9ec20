"""A repository's index, read and rebuilt as its difference from a commit."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple, TypedDict

from mjolnir.system.directories import scratch, temporary_scratch
from mjolnir.system.paths import Tree, read_chunks
from mjolnir.worker.checkout.git import Git, joined

REGULAR, EXECUTABLE, LINK, GITLINK = "100644", "100755", "120000", "160000"

# By the length of an object id.
EMPTY_BLOBS = {
    40: "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391",
    64: "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813",
}


class IndexEntry(NamedTuple):
    path: str
    stage: str
    mode: str
    object: str


class IndexChanges(TypedDict):
    removed: list[str]
    added: list[IndexEntry]
    intent_to_add: list[IndexEntry]
    skip_worktree: list[str]
    assume_unchanged: list[str]


def tree_entries(git: Git, tree: str | None) -> list[IndexEntry]:
    entries = []
    for record in git.records("ls-tree", "-r", "-z", tree) if tree else []:
        fields, _, path = record.partition("\t")
        mode, _, object_id = fields.split(" ")
        entries.append(IndexEntry(path, "0", mode, object_id))
    return entries


def read_index(git: Git, head: str | None) -> tuple[list[IndexEntry], IndexChanges]:
    """Every entry of the index, and how they differ from a commit."""
    tags = {}
    for record in git.records("ls-files", "--stage", "-v", "-z"):
        fields, _, path = record.partition("\t")
        tag, mode, object_id, stage = fields.split(" ")
        tags[IndexEntry(path, stage, mode, object_id)] = tag
    intended = _intended(git, tags)
    staged, committed = set[IndexEntry](), set[IndexEntry]()
    if intended or not (head and _is_same_as(git, head)):
        staged, committed = tags.keys() - intended, set(tree_entries(git, head))
    return list(tags), IndexChanges(
        removed=sorted(entry.path for entry in committed - staged),
        added=sorted(staged - committed),
        intent_to_add=sorted(intended),
        skip_worktree=[entry.path for entry, tag in tags.items() if tag in "Ss"],
        assume_unchanged=[entry.path for entry, tag in tags.items() if tag in "hs"],
    )


def staged_entries(git: Git, head: str | None, changes: IndexChanges) -> list[IndexEntry]:
    """The entries that have content, of an index that differs so from a commit."""
    removed = set(changes["removed"])
    kept = [entry for entry in tree_entries(git, head) if entry.path not in removed]
    return kept + changes["added"]


def staged_objects(changes: IndexChanges) -> list[str]:
    return [entry.object for entry in changes["added"] if entry.mode != GITLINK]


def set_entries(git: Git, entries: Iterable[IndexEntry]) -> None:
    lines = [f"{entry.mode} {entry.object} {entry.stage}\t{entry.path}" for entry in entries]
    if lines:
        git.run("update-index", "-z", "--index-info", feed=joined(lines))


def update_paths(git: Git, paths: Iterable[str], *options: str) -> None:
    if feed := joined(paths):
        git.run("update-index", *options, "-z", "--stdin", feed=feed)


def change_entries(git: Git, changes: IndexChanges) -> None:
    """Give these changes, all but their flags, to an index that matches the commit."""
    update_paths(git, changes["removed"], "--force-remove")
    set_entries(git, changes["added"])
    if changes["intent_to_add"]:
        _intend(git, changes["intent_to_add"])


def set_flags(git: Git, changes: IndexChanges) -> None:
    update_paths(git, changes["skip_worktree"], "--skip-worktree")
    update_paths(git, changes["assume_unchanged"], "--assume-unchanged")


def with_index_copy(git: Git, copy: str) -> Git:
    """The same repository, with an index that can be changed freely."""
    index = git.file("index")
    with suppress(FileNotFoundError):
        # Git trusts an entry's timestamp only if the index is younger.
        written = os.stat(index).st_mtime_ns
        Tree(os.path.dirname(copy)).write(os.path.basename(copy), read_chunks(index))
        os.utime(copy, ns=(written, written))
    return git.using(GIT_INDEX_FILE=copy)


def _is_same_as(git: Git, commit: str) -> bool:
    options = ("--cached", "--quiet", "--ignore-submodules=none")
    return git.attempt("diff-index", *options, commit, "--").returncode == 0


def _intended(git: Git, entries: Iterable[IndexEntry]) -> set[IndexEntry]:
    """The entries made by `git add -N`, which `ls-files` shows as empty files."""
    blobs = EMPTY_BLOBS.values()
    empty = {entry for entry in entries if entry.stage == "0" and entry.object in blobs}
    if not empty:
        return empty
    options = ("--cached", "--ita-invisible-in-index", "--name-only", "-z")
    visible = set(git.records("diff-index", *options, git.empty_tree(), "--"))
    return {entry for entry in empty if entry.path not in visible}


def _intend(git: Git, entries: list[IndexEntry]) -> None:
    # `git add -N` wants a file of the right mode, and the real one may have changed or gone.
    with scratch(temporary_scratch()) as directory:
        stand_ins = Tree(directory)
        for entry in entries:
            if entry.mode == LINK:
                os.symlink("absent", stand_ins.make_parents(entry.path))
            else:
                stand_ins.write(entry.path, (), 0o700 if entry.mode == EXECUTABLE else 0o600)
        git.in_work_tree(directory).run(
            *("--literal-pathspecs", "add", "--intent-to-add", "--force"),
            *("--pathspec-from-file=-", "--pathspec-file-nul"),
            feed=joined(entry.path for entry in entries),
        )
