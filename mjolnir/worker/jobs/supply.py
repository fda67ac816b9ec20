"""On the daemon's machine: put an archive and its history in one file, for `restore` elsewhere.

Request: {archive: a path, store, output: a path, native_only?: bool, to leave the history out}
Result: {size}. The caller pipes the output to `restore`, and removes it.
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.changes.export import write_supply
from mjolnir.worker.checkout.checkpoints.archive import open_archive
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    request = job.request
    store = None if request.get("native_only") else ProjectStore(request["store"])
    with open_archive(request["archive"], job.progress) as archive:
        return {"size": write_supply(request["archive"], archive, store, request["output"])}
