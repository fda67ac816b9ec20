"""Scratch copies of a checkout, as a snapshot or a commit has it, for running a check there."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Sequence

from mjolnir.protocol.history import PRIVATE_HOME, FilesSnapshot
from mjolnir.system.directories import remove_tree, temporary_scratch
from mjolnir.system.paths import Tree, append, read_bytes
from mjolnir.worker.checkout.checkpoints.git_index import GITLINK, tree_entries
from mjolnir.worker.checkout.checkpoints.project_store import borrow
from mjolnir.worker.checkout.creating.included import copy_included
from mjolnir.worker.checkout.creating.uncommitted import copy_ignored
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.history.limits import LARGEST_FILE_BYTES
from mjolnir.worker.checkout.history.restoring import move_head, write_files
from mjolnir.worker.checkout.history.shadow import with_objects
from mjolnir.worker.checkout.history.store import HistoryStore
from mjolnir.worker.checkout.layout import Checkout, managed_checkout

_DEPENDENCIES = ("node_modules", ".venv")


def new_copy(checkout: Checkout, name: str) -> Checkout:
    """An empty root for it, in place of any that a crash has left under that name."""
    remove_tree(root := f"{temporary_scratch()}-{name}")
    os.mkdir(root, 0o700)
    return managed_checkout(root, checkout["repositories"], checkout["subdirectory"])


def copy_snapshot(store: HistoryStore, files: FilesSnapshot, root: str, share: bool) -> None:
    """With `share`, each `node_modules` is a link to the session's own."""
    for name in sorted(files.keys() - {PRIVATE_HOME}):
        shadow, snapshot = store.shadow(name), files[name]
        assert shadow.own is not None
        copy = _borrowing(shadow.own, Tree(root).directory(name))
        copy.add_pack(shadow.pack([snapshot], shadow.basis))
        entries = tree_entries(shadow.reader, snapshot["tree"])
        write_files(shadow, snapshot, [e.path for e in entries if e.mode != GITLINK], copy.path)
        copy.run("read-tree", snapshot["index"] or snapshot["tree"])
        move_head(copy, snapshot)
        ignored = _ignored(shadow.git)
        # A virtualenv may lead to the session's own files, which are of another turn.
        _link(ignored, _DEPENDENCIES[:1] if share else (), shadow.git.path, Tree(copy.path))
        _copy_sources(ignored, Tree(shadow.git.path), Tree(copy.path))


def copy_commit(
    own: Git,
    commit: str,
    path: str,
    pack: Iterable[bytes] | None,
    given: Sequence[str],
    share: bool,
) -> None:
    """Of the ignored files it gets only those that the person has `given` every checkout.

    One that the agent made must not be what lets a check pass.
    """
    copy = _borrowing(own, path)
    if pack is not None:
        copy.add_pack(pack)
    filtering = with_objects(own, copy.file("objects")).using(GIT_INDEX_FILE=copy.file("index"))
    filtering.in_work_tree(path).run("read-tree", "--reset", "-u", commit)
    copy.set_refs({"HEAD": commit})
    copy_ignored(own.path, copy, given, [])
    copy_included(own, copy, [])
    _link(_ignored(own) if share else [], _DEPENDENCIES, own.path, Tree(path))
    for entry in tree_entries(copy, commit) if os.path.exists(f"{path}/.gitmodules") else ():
        inner = os.path.join(own.path, entry.path)
        if entry.mode == GITLINK and os.path.exists(f"{inner}/.git"):
            copy_commit(Git.at(inner), entry.object, f"{path}/{entry.path}", None, (), share)


def _borrowing(own: Git, path: str) -> Git:
    copy = Git.create(path, own.object_format())
    borrow(Git(f"{path}/.git"), own.file("objects"))
    if shallow := read_bytes(own.file("shallow")):
        append(f"{path}/.git/shallow", shallow)
    return copy


def _ignored(git: Git) -> list[str]:
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return [path.rstrip("/") for path in git.records("ls-files", *options)]


def _link(paths: list[str], names: Sequence[str], original: str, copy: Tree) -> None:
    for path in paths:
        if os.path.basename(path) in names and not copy.status(path):
            os.symlink(os.path.join(original, path), copy.make_parents(path))


def _copy_sources(paths: list[str], original: Tree, copy: Tree) -> None:
    """Files such as `.env`, and nothing that was built from another turn's files."""
    for path in paths:
        if (status := original.status(path)) and not copy.status(path):
            is_program = stat.S_ISREG(status.st_mode) and status.st_mode & stat.S_IXUSR
            is_built = is_program or path.endswith((".o", ".a", ".so", ".pyc", ".class"))
            if status.st_size <= LARGEST_FILE_BYTES and not is_built:
                copy.copy(path, original)
