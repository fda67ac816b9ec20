"""Files made on the daemon's machine from an archive and the project store."""

from __future__ import annotations

import os
from collections.abc import Iterable
from itertools import chain

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.system.directories import scratch
from mjolnir.system.paths import Tree, read_chunks
from mjolnir.worker.checkout.checkpoints.archive import Archive
from mjolnir.worker.checkout.checkpoints.multipart import wrap
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
from mjolnir.worker.checkout.checkpoints.verify import state_of, unpacked
from mjolnir.worker.checkout.layout import CheckoutRepository


def write_with_history(path: str, archive: Archive, store: ProjectStore | None, output: str) -> int:
    """The parcel that `restore` reads on a target: the archive, then each history."""
    histories = map(store.history, archive.manifest["repositories"]) if store else []
    return _write(output, wrap(chain([read_chunks(path)], histories)))


def write_bundle(
    archive: Archive, store: ProjectStore, repository: CheckoutRepository, output: str
) -> Json:
    state = state_of(archive.manifest, repository)
    head, branch = state["head"], state["branch"]
    with unpacked(archive, state, store) as git:
        base = [f"^{repository['base']}"] if repository["base"] else []
        if repository["base"] and not git.commit(repository["base"]):
            raise WireError("refused", "the session's base commit is no longer in its repository")
        count = int(git.text("rev-list", "--count", head, *base, "--")) if head else 0
        if head is None or count == 0:
            raise WireError("refused", "the session has no commits beyond its base to bundle")
        names = ["HEAD", *([f"refs/heads/{branch}"] if branch else [])]
        # One at a time: Git refuses both at once if HEAD happens to point at that branch.
        for name in names:
            git.set_refs({name: head})
        size = _write(output, git.stream("bundle", "create", "--quiet", "-", *names, *base))
    made = {"repository": repository["id"], "head": head, "commits": count, "size": size}
    return {**made, "uncommitted": state["uncommitted"]}


def _write(output: str, content: Iterable[bytes]) -> int:
    with scratch(output) as directory:
        Tree(directory).write("output", content, 0o600)
        os.replace(os.path.join(directory, "output"), output)
    return os.path.getsize(output)
