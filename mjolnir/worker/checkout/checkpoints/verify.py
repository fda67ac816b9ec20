"""Proving that an archive and the project store are enough to rebuild a checkout, and safely."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import all_parents, is_work_path, named
from mjolnir.worker.checkout.checkpoints.archive import Archive
from mjolnir.worker.checkout.checkpoints.git_index import (
    GITLINK,
    IndexEntry,
    staged_entries,
    staged_objects,
)
from mjolnir.worker.checkout.checkpoints.manifest import Manifest, RepositoryState, damaged
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore, check_connected
from mjolnir.worker.checkout.git import OBJECT_ID, Git, joined
from mjolnir.worker.checkout.layout import CheckoutRepository, below


def verify(archive: Archive, store: ProjectStore) -> None:
    archive.check_payloads()
    manifest = archive.manifest
    paths = [file["path"] for file in manifest["files"] + manifest["ignored"]]
    for state in manifest["repositories"]:
        with unpacked(archive, state, store) as git:
            try:
                check_connected(git, needed_objects(state))
            except WireError:
                store.forget(state)
                raise
            written = [entry.path for entry in from_index(git, state) if entry.mode != GITLINK]
        written += (file["path"] for file in state["files"])
        paths += (below(state["path"], path) for path in [*written, ".git"])
    _check_apart(paths, manifest["directories"])
    _check_apart([file["path"] for file in manifest["native"]])


@contextmanager
def unpacked(archive: Archive, state: RepositoryState, store: ProjectStore) -> Iterator[Git]:
    """A throwaway bare repository with the objects of a checkpointed one."""
    with store.view(state["object_format"], state["shallow"]) as git:
        if state["pack"]:
            git.add_pack(archive.read(state["pack"]))
        yield git


def state_of(manifest: Manifest, repository: CheckoutRepository) -> RepositoryState:
    for state in manifest["repositories"]:
        if (state["id"], state["path"]) == (repository["id"], repository["destination"]):
            return state
    raise WireError("refused", f"the checkpoint does not hold the repository {repository['id']}")


def needed_objects(state: RepositoryState) -> list[str]:
    return [
        *state["basis"],
        *state["objects"],
        *filter(OBJECT_ID.fullmatch, [state["head"] or "", *state["refs"].values()]),
        *(stash["commit"] for stash in state["stashes"]),
        *staged_objects(state["index"]),
    ]


def own_commits(git: Git, state: RepositoryState) -> list[str]:
    """Format 1 does not say, so there every commit beyond the basis counts as the session's."""
    if state["made"] is not None or state["head"] is None:
        return state["made"] or []
    revisions = [state["head"], *(f"^{name}" for name in state["basis"])]
    return git.lines("rev-list", "--stdin", feed=joined(revisions, "\n"))


def from_index(git: Git, state: RepositoryState) -> list[IndexEntry]:
    """The entries whose working files are made from their blobs."""
    entries = staged_entries(git, state["head"], state["index"])
    if unsafe := [entry.path for entry in entries if not is_work_path(entry.path)]:
        raise damaged(f"its commit holds {named(unsafe)}")
    otherwise = {*state["absent"], *(file["path"] for file in state["files"])}
    return [entry for entry in entries if entry.stage == "0" and entry.path not in otherwise]


def _check_apart(paths: Iterable[str], made: Collection[str] = ()) -> None:
    """No file is written twice, and none through another, which might be a link."""
    counts = Counter(paths)
    directories = {*made, *all_parents([*counts, *made])}
    if clashes := [path for path, count in counts.items() if count > 1 or path in directories]:
        raise damaged(f"it writes twice to, or through, {named(clashes)}")
