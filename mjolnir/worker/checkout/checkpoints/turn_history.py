"""A session's turn history, on its way into an archive and out again."""

from __future__ import annotations

import os
from collections.abc import Sequence

from mjolnir.protocol.frames import WireError
from mjolnir.protocol.history import PRIVATE_HOME
from mjolnir.system.directories import remove_tree
from mjolnir.worker.checkout.checkpoints.archive import Archive, ArchiveWriter
from mjolnir.worker.checkout.checkpoints.manifest import RepositoryState, SavedHistory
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
    bases = {state["path"]: state["basis"] for state in states} | {PRIVATE_HOME: []}
    try:
        with store.locked():
            kept = [each for each in store.kept() if each.files.keys() <= bases.keys()]
            packs = {}
            for name in {name for each in kept for name in each.files}:
                snapshots = [each.files[name] for each in kept if name in each.files]
                packs[name] = writer.add(store.shadow(name).pack(snapshots, bases[name]))
    except WireError as error:
        omitted.append(f"the turn history ({error})")
        return None
    return SavedHistory(snapshots=[(each.files, each.size) for each in kept], packs=packs)


def restore_history(archive: Archive, store: HistoryStore) -> None:
    remove_tree(store.directory)
    if (saved := archive.manifest["history"]) is None:
        return
    os.makedirs(store.directory, 0o700)
    for name in saved["packs"].keys() & {*store.repositories, PRIVATE_HOME}:
        shadow = store.shadow(name)
        os.makedirs(shadow.git.path, 0o700, exist_ok=True)
        shadow.bind(store.checkout["managed"])
        shadow.git.add_pack(archive.read(saved["packs"][name]))
    store.replace([KeptSnapshot(*each) for each in saved["snapshots"]])
