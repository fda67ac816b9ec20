"""Remove a directory that we made, and what a killed `prepare` or `restore` left beside it.

Request: {directory}
Result: {}, also if it was gone already. No link is followed.
"""

from mjolnir.protocol.frames import Json
from mjolnir.system.directories import remove
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    remove(job.request["directory"])
    return {}
