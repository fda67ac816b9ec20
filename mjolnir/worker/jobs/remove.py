"""Remove a directory that we made, and what a killed `prepare` or `restore` left beside it.

Request: {directory}
Result: {}, also if it was gone already. No link is followed.
"""

from mjolnir.worker.checkout.scratch import remove
from mjolnir.worker.job import Job
from mjolnir.worker.wire import Json


def run(job: Job) -> Json:
    remove(job.request["directory"])
    return {}
