"""Recording an unfinished merge, rebase or cherry-pick, and bringing it back."""

from __future__ import annotations

import os

from mjolnir.protocol.history import Unfinished
from mjolnir.system.directories import remove_tree, scratch, temporary_scratch
from mjolnir.system.paths import Tree, read_bytes
from mjolnir.worker.checkout.checkpoints import git_state
from mjolnir.worker.checkout.checkpoints.git_index import (
    REGULAR,
    IndexEntry,
    read_index,
    set_entries,
    tree_entries,
)
from mjolnir.worker.checkout.git import Git

_FILES = "git"
_REBASED_BRANCH = ("rebase-merge/head-name", "rebase-apply/head-name")


def record_unfinished(own: Git, shadow: Git, directory: str, files: list[str]) -> Unfinished:
    """`files` are the operation's, in the Git directory. The tree is written to `shadow`."""
    entries = [
        each._replace(path=f"{each.stage}/{each.path}", stage="0")
        for each in read_index(own, None)[0]
    ]
    paths = (os.path.join(directory, path) for path in files)
    blobs = shadow.lines("hash-object", "-w", "--no-filters", "--", *paths)
    entries += (IndexEntry(f"{_FILES}/{p}", "0", REGULAR, blobs[n]) for n, p in enumerate(files))
    with scratch(temporary_scratch()) as place:
        writer = shadow.using(GIT_INDEX_FILE=os.path.join(place, "index"))
        set_entries(writer, entries)
        tree = writer.text("write-tree", "--missing-ok")
    named = (read_bytes(os.path.join(directory, path)) for path in _REBASED_BRANCH)
    refs = [os.fsdecode(ref.strip()) for ref in named if ref.startswith(b"refs/heads/")]
    tips = {ref.removeprefix("refs/heads/"): tip for ref in refs if (tip := own.commit(ref))}
    return Unfinished(tree=tree, objects=git_state.named_objects(own, directory), branches=tips)


def end_unfinished(own: Git) -> None:
    for operation in ("rebase", "am", "cherry-pick", "merge"):
        own.attempt(operation, "--quit")


def restore_unfinished(own: Git, unfinished: Unfinished, notices: list[str]) -> None:
    """The repository must have its objects, and no operation of its own."""
    tree, directory = unfinished["tree"], Tree(os.path.dirname(own.file("index")))
    merged = own.ask("rev-parse", "--quiet", "--verify", f"{tree}:0")
    own.run("read-tree", "--reset", merged or own.empty_tree())
    conflicts = []
    for entry in tree_entries(own, tree):
        part, _, path = entry.path.partition("/")
        if part in ("1", "2", "3"):
            conflicts.append(entry._replace(path=path, stage=part))
        elif part == _FILES and git_state.is_of_operation(path):
            content = own.run("cat-file", "blob", entry.object)
            remove_tree(directory.make_parents(path))
            directory.write(path, git_state.disarmed(path, [content], notices))
    set_entries(own, conflicts)
