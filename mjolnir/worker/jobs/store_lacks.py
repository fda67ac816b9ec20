"""On the daemon's machine: find the history that an archive needs and the project store lacks.

Request: {archive: a path, store: the project's directory, made if need be}
Result: {wants: [...]}, for `store_send` and `store_add`. Usually it is empty.
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.checkpoints.archive import open_archive
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    with open_archive(job.request["archive"], job.progress) as archive:
        return {"wants": ProjectStore(job.request["store"]).lacks(archive.manifest)}
