"""Jobs that rebuild a checkout from an archive, and that pack one for another machine."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

from mjolnir.protocol import Json
from mjolnir.system.directories import scratch, temporary_scratch
from mjolnir.system.paths import Tree
from mjolnir.worker.checkout.checkpoints.archive import open_archive
from mjolnir.worker.checkout.checkpoints.multipart import Multipart
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore, send_history
from mjolnir.worker.checkout.layout import Prepared, RepositorySelection
from mjolnir.worker.jobs.job import Job

if TYPE_CHECKING:
    from mjolnir.worker.checkout.checkpoints.restore import History


def run_restore(job: Job) -> Json:
    """On the target: rebuild a checkout, and put the agent's conversation back.

    Request:
        checkout          the stored one; origins and Git settings come from it and its sources
        away              true where the project is not: no source is then asked for anything
        root              a new directory, which appears whole or not at all
        native            {root, files: [glob patterns]}; only files that match are written
        keep_native       false to leave the conversation out (default true)
        native_only       true to restore the conversation alone, and give `checkout` back unchanged
        history           the directory for the turn history, which replaces what is there
        copy              ignored files to copy in again, if the source is on this machine
        archive, store    paths, on the daemon's own machine
    Data in, when there is no `archive`: the file that `pack_saved` wrote.
    Result: {checkout, notices: [sentence]}. An in-place checkout comes back as a managed one.

    A repeat gives the same result and leaves the checkout alone. A `root` that holds anything else
    is `refused`.
    """
    from mjolnir.worker.checkout.checkpoints.agent_files import restore_native
    from mjolnir.worker.checkout.checkpoints.restore import restore
    from mjolnir.worker.checkout.checkpoints.turn_history import restore_history
    from mjolnir.worker.checkout.history.store import HistoryStore

    request = job.request
    restored = Prepared(checkout=request["checkout"], notices=[])
    with _archive_and_history(job) as (path, history), open_archive(path, job.progress) as archive:
        if not request.get("native_only"):
            job.progress("Restoring the checkout")
            copy, at_home = request.get("copy") or [], not request.get("away")
            restored = restore(
                archive, history, request["checkout"], request["root"], copy, at_home
            )
        if request.get("native") and request.get("keep_native", True):
            restore_native(archive, request["native"], restored["notices"])
        if request.get("history"):
            restore_history(archive, HistoryStore(request["history"], restored["checkout"]))
    return dict(restored)


@contextmanager
def _archive_and_history(job: Job) -> Iterator[tuple[str, History]]:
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


def run_pack_saved(job: Job) -> Json:
    """On the daemon's host: put an archive and its history in one file, for `restore` elsewhere.

    Request: {archive: a path, store, output: a path, native_only?: bool, to leave the history out}
    Result: {size}. The caller pipes the output to `restore`, and removes it.
    """
    from mjolnir.worker.checkout.changes.export import write_with_history

    request = job.request
    store = None if request.get("native_only") else ProjectStore(request["store"])
    with open_archive(request["archive"], job.progress) as archive:
        return {"size": write_with_history(request["archive"], archive, store, request["output"])}


def run_pack(job: Job) -> Json:
    """On the daemon's host: clone a project, and wrap the clone for `restore` on another.

    Request: as for `prepare`, with {store, output: a path}
    Result: as for `prepare`. The caller pipes the output to `restore`, and removes it and `root`.
    """
    from mjolnir.worker.checkout.changes.export import write_with_history
    from mjolnir.worker.checkout.checkpoints.capture import capture
    from mjolnir.worker.checkout.creating.prepare import prepare

    prepared = prepare(cast(RepositorySelection, {**job.request, "leaving": True}), job.progress)
    checkout = prepared["checkout"]
    store, output = ProjectStore(job.request["store"]), job.request["output"]
    with scratch(output) as directory:
        with open(path := os.path.join(directory, "archive"), "wb") as file:
            capture(checkout, None, (), None, file.write, job.progress, rules={"whole": True})
        with open_archive(path, job.progress) as archive:
            wants = store.lacks(archive.manifest)
            store.add(wants, Multipart(send_history(checkout, wants)))
            write_with_history(path, archive, store, output)
    return dict(prepared)
