"""A scratch copy of a checkout as a snapshot has it, for running a check there."""

from __future__ import annotations

import os
import stat

from mjolnir.protocol.history import PRIVATE_HOME, FilesSnapshot
from mjolnir.system.paths import Tree
from mjolnir.worker.checkout.checkpoints.git_index import GITLINK, tree_entries
from mjolnir.worker.checkout.checkpoints.project_store import borrow
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.history.recording import LARGEST_FILE_BYTES
from mjolnir.worker.checkout.history.restoring import move_head, write_files
from mjolnir.worker.checkout.history.store import HistoryStore


def copy_snapshot(store: HistoryStore, files: FilesSnapshot, root: str, share: bool) -> None:
    """With `share`, each `node_modules` is a link to the session's own."""
    for name in sorted(files.keys() - {PRIVATE_HOME}):
        shadow, snapshot = store.shadow(name), files[name]
        assert shadow.own is not None
        copy = Git.create(Tree(root).directory(name), shadow.own.object_format())
        borrow(Git(os.path.join(copy.path, ".git")), shadow.own.file("objects"))
        copy.add_pack(shadow.pack([snapshot], shadow.basis))
        entries = tree_entries(shadow.reader, snapshot["tree"])
        write_files(shadow, snapshot, [e.path for e in entries if e.mode != GITLINK], copy.path)
        copy.run("read-tree", snapshot["index"] or snapshot["tree"])
        move_head(copy, snapshot)
        _bring_ignored(shadow.git, Tree(copy.path), share)


def _bring_ignored(source: Git, copy: Tree, share: bool) -> None:
    """Files such as `.env`. An ignored directory holds what was built from another turn's files."""
    original = Tree(source.path)
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    listed = source.records("ls-files", *options)
    for path in listed:
        name = path.rstrip("/")
        if copy.status(name) or not (status := original.status(name)):
            continue
        if share and os.path.basename(name) == "node_modules":
            os.symlink(os.path.join(source.path, name), copy.make_parents(name))
        elif status.st_size <= LARGEST_FILE_BYTES and not _is_built(name, status.st_mode):
            copy.copy(name, original)


def _is_built(path: str, mode: int) -> bool:
    is_program = stat.S_ISREG(mode) and bool(mode & stat.S_IXUSR)
    return is_program or path.endswith((".o", ".a", ".so", ".pyc", ".class"))
