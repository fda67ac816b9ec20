"""On the daemon's machine: clone a project, and wrap the clone for `restore` on another.

Request: as for `prepare`, with {store, output: a path}
Result: as for `prepare`. The caller pipes the output to `restore`, and removes it and `root`.
"""

import os
from typing import cast

from mjolnir.worker.checkout.archive import open_archive
from mjolnir.worker.checkout.capture import capture
from mjolnir.worker.checkout.export import write_supply
from mjolnir.worker.checkout.layout import Selection
from mjolnir.worker.checkout.parcel import Parcel
from mjolnir.worker.checkout.prepare import prepare
from mjolnir.worker.checkout.scratch import scratch
from mjolnir.worker.checkout.store import Store, send_history
from mjolnir.worker.job import Job
from mjolnir.worker.wire import Json


def run(job: Job) -> Json:
    prepared = prepare(cast(Selection, {**job.request, "leaving": True}), job.progress)
    checkout = prepared["checkout"]
    store, output = Store(job.request["store"]), job.request["output"]
    with scratch(output) as directory:
        with open(path := os.path.join(directory, "archive"), "wb") as file:
            capture(checkout, None, (), None, file.write, job.progress)
        with open_archive(path, job.progress) as archive:
            wants = store.lacks(archive.manifest)
            store.add(wants, Parcel(send_history(checkout, wants)))
            write_supply(path, archive, store, output)
    return dict(prepared)
