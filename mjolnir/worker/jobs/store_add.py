"""On the daemon's machine: add history to the project store, durably. Many may do so at once.

Request: {store, wants: from `store_lacks`, path: a file of what `store_send` wrote}
Result: {}. The caller removes the file.
"""

from mjolnir.worker.checkout.parcel import Parcel
from mjolnir.worker.checkout.paths import read_chunks
from mjolnir.worker.checkout.store import Store
from mjolnir.worker.job import Job
from mjolnir.worker.wire import Json


def run(job: Job) -> Json:
    parcel = Parcel(read_chunks(job.request["path"]))
    Store(job.request["store"]).add(job.request["wants"], parcel)
    return {}
