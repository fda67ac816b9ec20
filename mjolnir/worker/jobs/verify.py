"""On the daemon's machine: prove that an archive and the store can rebuild a checkout, and sync it.

Request: {archive: a path, store, sha256?: from `capture`, checkout?: whose repositories it must
hold if it is managed, with_session?: bool}
Result: {sha256, size, session: what `capture` was given, if asked for}
Errors: `refused` for a format that this release does not read; `failed` for anything unsound.
"""

import os

from mjolnir.protocol.frames import Json
from mjolnir.system.directories import sync
from mjolnir.system.paths import read_chunks
from mjolnir.worker.checkout.checkpoints.archive import open_archive, sha256_of
from mjolnir.worker.checkout.checkpoints.manifest import damaged
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
from mjolnir.worker.checkout.checkpoints.verify import state_of, verify
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    request = job.request
    path, checkout = request["archive"], request.get("checkout")
    sha256 = sha256_of(read_chunks(path))
    if request.get("sha256") not in (None, sha256):
        raise damaged("it does not match the hash that its target reported")
    with open_archive(path, job.progress) as archive:
        verify(archive, ProjectStore(request["store"]))
        for repository in checkout["repositories"] if checkout and checkout["managed"] else []:
            state_of(archive.manifest, repository)
        session = {"session": archive.session()} if request.get("with_session") else {}
    sync(path)
    return {"sha256": sha256, "size": os.path.getsize(path), **session}
