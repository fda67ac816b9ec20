"""On the daemon's machine: clone a project, and wrap the clone for `restore` on another.

Request: as for `prepare`, with {store, output: a path}
Result: as for `prepare`. The caller pipes the output to `restore`, and removes it and `root`.
"""

import os
from typing import cast

from mjolnir.protocol.frames import Json
from mjolnir.system.directories import scratch
from mjolnir.worker.checkout.changes.export import write_supply
from mjolnir.worker.checkout.checkpoints.archive import open_archive
from mjolnir.worker.checkout.checkpoints.capture import capture
from mjolnir.worker.checkout.checkpoints.multipart import Multipart
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore, send_history
from mjolnir.worker.checkout.creating.prepare import prepare
from mjolnir.worker.checkout.layout import RepositorySelection
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    prepared = prepare(cast(RepositorySelection, {**job.request, "leaving": True}), job.progress)
    checkout = prepared["checkout"]
    store, output = ProjectStore(job.request["store"]), job.request["output"]
    with scratch(output) as directory:
        with open(path := os.path.join(directory, "archive"), "wb") as file:
            capture(checkout, None, (), None, file.write, job.progress)
        with open_archive(path, job.progress) as archive:
            wants = store.lacks(archive.manifest)
            store.add(wants, Multipart(send_history(checkout, wants)))
            write_supply(path, archive, store, output)
    return dict(prepared)
