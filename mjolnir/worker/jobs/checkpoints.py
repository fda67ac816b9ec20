"""Jobs that make a checkpoint: they capture it, keep its history and verify it."""

from __future__ import annotations

import os

from mjolnir.protocol import Json
from mjolnir.system.directories import sync
from mjolnir.system.paths import read_chunks
from mjolnir.worker.checkout.checkpoints.manifest import damaged
from mjolnir.worker.jobs.job import Job


def run_capture(job: Job) -> Json:
    """On the target: write a checkpoint's archive. The checkout is not changed.

    Request: {checkout, session?: any JSON, native?: {root, files: [glob patterns]},
        transcript?: true, ignored?: `IgnoredRules`, or null to take no ignored file,
        history?: the directory of the turn history}
    Data in, with `transcript`: the conversation as the daemon has stored it.
    Data out: the archive.
    Result: {sha256, size, omitted: [a phrase for each thing that was left out]}
    Errors: `refused`, naming what a managed checkout holds that cannot be carried.

    A whole checkpoint is these jobs, of which the first and third run on the target:
        capture > ARCHIVE; store_lacks; if need be, store_send > FILE and store_add; verify
    """
    from mjolnir.worker.checkout.checkpoints.capture import capture

    request = job.request
    session, native = request.get("session"), request.get("native")
    transcript = job.read() if request.get("transcript") else ()
    checkout, rules = request["checkout"], request.get("ignored", {})
    history = request.get("history")
    return capture(checkout, session, transcript, native, job.write, job.progress, rules, history)


def run_store_lacks(job: Job) -> Json:
    """On the daemon's host: find the history that an archive needs and the project store lacks.

    Request: {archive: a path, store: the project's directory, made if need be}
    Result: {wants: [...]}, for `store_send` and `store_add`. Usually it is empty.
    """
    from mjolnir.worker.checkout.checkpoints.archive import open_archive
    from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore

    with open_archive(job.request["archive"], job.progress) as archive:
        return {"wants": ProjectStore(job.request["store"]).lacks(archive.manifest)}


def run_store_send(job: Job) -> Json:
    """On the target: write the history that the project store lacks.

    Request: {checkout, wants: from `store_lacks`}
    Data out: what `store_add` reads.
    Result: {}
    """
    from mjolnir.worker.checkout.checkpoints.archive import ByteCounter
    from mjolnir.worker.checkout.checkpoints.project_store import send_history

    history = send_history(job.request["checkout"], job.request["wants"])
    for chunk in ByteCounter("Saved history:", job.progress).count(history):
        job.write(chunk)
    return {}


def run_store_add(job: Job) -> Json:
    """On the daemon's host: add history to the project store, durably. Many may do so at once.

    Request: {store, wants: from `store_lacks`, path: a file of what `store_send` wrote}
    Result: {}. The caller removes the file.
    """
    from mjolnir.worker.checkout.checkpoints.multipart import Multipart
    from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore

    multipart = Multipart(read_chunks(job.request["path"]))
    ProjectStore(job.request["store"]).add(job.request["wants"], multipart)
    return {}


def run_verify(job: Job) -> Json:
    """On the daemon's host: prove that archive and store can rebuild a checkout, and sync it.

    Request: {archive: a path, store, sha256?: from `capture`, checkout?: whose repositories it must
    hold if it is managed, with_session?: bool}
    Result: {sha256, size, session: what `capture` was given, if asked for}
    Errors: `refused` for a format that this release does not read; `failed` for anything unsound.
    """
    from mjolnir.worker.checkout.checkpoints.archive import open_archive, sha256_of
    from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
    from mjolnir.worker.checkout.checkpoints.verify import state_of, verify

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
