"""On the target: rebuild a checkout, and put the agent's conversation back.

Request:
    checkout          the stored one; origins and Git settings come from it, and from its sources
    away              true where the project is not: no source is then asked for anything
    root              a new directory, which appears whole or not at all
    native            {root, files: [glob patterns]}; only files that match are written
    keep_native       false to leave the conversation out (default true)
    native_only       true to restore the conversation alone, and give `checkout` back unchanged
    copy              ignored files to copy in again, if the source is on this machine
    archive, store    paths, on the daemon's own machine
Data in, when there is no `archive`: the file that `supply` wrote.
Result: {checkout, notices: [sentence]}. An in-place checkout comes back as a managed one.

A repeat gives the same result and leaves the checkout alone. A `root` that holds anything else
is `refused`.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from mjolnir.protocol.frames import Json
from mjolnir.system.directories import scratch, temporary_scratch
from mjolnir.system.paths import Tree
from mjolnir.worker.checkout.checkpoints.agent_files import restore_native
from mjolnir.worker.checkout.checkpoints.archive import open_archive
from mjolnir.worker.checkout.checkpoints.multipart import Multipart
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
from mjolnir.worker.checkout.checkpoints.restore import History, restore
from mjolnir.worker.checkout.layout import Prepared
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    request = job.request
    restored = Prepared(checkout=request["checkout"], notices=[])
    with _supplied(job) as (path, history), open_archive(path, job.progress) as archive:
        if not request.get("native_only"):
            job.progress("Restoring the checkout")
            copy, at_home = request.get("copy") or [], not request.get("away")
            restored = restore(
                archive, history, request["checkout"], request["root"], copy, at_home
            )
        if request.get("native") and request.get("keep_native", True):
            restore_native(archive, request["native"], restored["notices"])
    return dict(restored)


@contextmanager
def _supplied(job: Job) -> Iterator[tuple[str, History]]:
    request = job.request
    if request.get("archive"):
        yield request["archive"], lambda state: ProjectStore(request["store"]).history(state)
        return
    data = job.read()
    multipart = Multipart(data)
    # Beside the root, because the temporary directory may be in memory.
    beside = temporary_scratch() if request.get("native_only") else request["root"]
    with scratch(os.path.normpath(beside)) as directory:
        Tree(directory).write("archive", multipart.part())
        yield os.path.join(directory, "archive"), lambda _: multipart.part()
    # A repeat needs none of the history, but the sender expects all of it to be read.
    for _ in data:
        pass
