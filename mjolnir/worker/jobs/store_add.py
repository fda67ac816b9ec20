"""On the daemon's machine: add history to the project store, durably. Many may do so at once.

Request: {store, wants: from `store_lacks`, path: a file of what `store_send` wrote}
Result: {}. The caller removes the file.
"""

from mjolnir.protocol.frames import Json
from mjolnir.system.paths import read_chunks
from mjolnir.worker.checkout.checkpoints.multipart import Multipart
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    multipart = Multipart(read_chunks(job.request["path"]))
    ProjectStore(job.request["store"]).add(job.request["wants"], multipart)
    return {}
