"""A session's turn history, on its way into an archive and out again.

Its packs leave out the commits and the working files that the archive holds already.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence

from mjolnir.protocol.frames import WireError
from mjolnir.protocol.history import PRIVATE_HOME
from mjolnir.system.directories import remove_tree
from mjolnir.worker.checkout.checkpoints.archive import Archive, ArchiveWriter
from mjolnir.worker.checkout.checkpoints.manifest import Payload, RepositoryState, SavedHistory
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.history.limits import LARGEST_FILE_BYTES
from mjolnir.worker.checkout.history.store import HistoryStore, KeptSnapshot


def add_history(
    writer: ArchiveWriter,
    store: HistoryStore,
    states: Sequence[RepositoryState],
    omitted: list[str],
) -> SavedHistory | None:
    """Trouble with the history must not keep the work itself from being saved."""
    if not os.path.isdir(store.directory):
        return None
    known = {state["path"]: _held_objects(writer, state) for state in states} | {PRIVATE_HOME: []}
    try:
        with store.locked():
            kept = [each for each in store.kept() if each.files.keys() <= known.keys()]
            packs = {}
            for name in {name for each in kept for name in each.files}:
                snapshots = [each.files[name] for each in kept if name in each.files]
                packs[name] = writer.add(store.shadow(name).pack(snapshots, known[name]))
    except WireError as error:
        omitted.append(f"the turn history ({error})")
        return None
    return SavedHistory(snapshots=[(each.files, each.size) for each in kept], packs=packs)


def restore_history(archive: Archive, store: HistoryStore) -> None:
    remove_tree(store.directory)
    if (saved := archive.manifest["history"]) is None:
        return
    os.makedirs(store.directory, 0o700)
    states = {state["path"]: state for state in archive.manifest["repositories"]}
    for name in saved["packs"].keys() & {*store.repositories, PRIVATE_HOME}:
        shadow = store.shadow(name)
        os.makedirs(shadow.git.path, 0o700, exist_ok=True)
        shadow.bind(store.checkout["managed"])
        shadow.git.add_pack(archive.read(saved["packs"][name]))
        if name in states:
            _add_held_objects(archive, states[name], shadow.git)
    store.replace([KeptSnapshot(*each) for each in saved["snapshots"]])


def _held_objects(writer: ArchiveWriter, state: RepositoryState) -> list[str]:
    blobs = filter(None, (writer.blob_ids.get(each["name"]) for each in _recordable(state)))
    tree = [f"{state['head']}^{{tree}}"] if state["head"] else []
    return [*state["basis"], *state["objects"], *tree, *blobs]


def _add_held_objects(archive: Archive, state: RepositoryState, git: Git) -> None:
    def blobs() -> Iterator[bytes]:
        for payload in _recordable(state):
            yield b"blob\ndata %d\n" % payload["size"]
            yield from archive.read(payload)

    if state["pack"]:
        git.add_pack(archive.read(state["pack"]))
    for _ in git.stream("fast-import", "--quiet", feed=blobs()):
        pass


def _recordable(state: RepositoryState) -> list[Payload]:
    payloads = (file["content"] for file in state["files"])
    return [p for p in payloads if not isinstance(p, str) and p["size"] <= LARGEST_FILE_BYTES]
