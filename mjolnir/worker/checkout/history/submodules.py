"""Making a submodule's repository again, when a rewind goes back to before its removal."""

from __future__ import annotations

import os

from mjolnir.protocol.history import RepositorySnapshot
from mjolnir.system.paths import Tree
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.history.shadow import git_objects_of
from mjolnir.worker.checkout.history.store import HistoryStore
from mjolnir.worker.checkout.layout import below
from mjolnir.worker.checkout.records import write_basis


def revive(store: HistoryStore, name: str, target: RepositorySnapshot) -> RepositorySnapshot | None:
    """Gives its snapshot, which has no file yet, or None if its history has gone with it."""
    found = (
        (each["path"], inner, origin)
        for each in store.checkout["repositories"]
        for inner, origin in each["submodules"].items()
        if below(each["destination"], inner) == name
    )
    record = store.readable(name)
    needed = {*record.basis, *git_objects_of(target)}
    if not (place := next(found, None)) or set(record.git.present(needed)) != needed:
        return None
    top, inner, origin = place
    path, kept = Tree(top).directory(inner), Git.at(top).file(f"modules/{inner}")
    # `git rm` keeps the repository, and `rm` does not.
    if os.path.isfile(os.path.join(kept, "HEAD")):
        Tree(path).write(".git", [os.fsencode(f"gitdir: {os.path.relpath(kept, path)}\n")])
        own = Git.at(path)
    else:
        own = Git.create(path, record.git.object_format())
        own.add_pack(record.git.pack(needed))
        own.run("remote", "add", "--", "origin", origin)
        write_basis(own, record.basis)
    return RepositorySnapshot(
        head=own.head(),
        branch=own.branch(),
        committed=None,
        index=None,
        tree=own.empty_tree(),
        skipped=[],
        unfinished=None,
    )
