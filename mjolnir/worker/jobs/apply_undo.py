"""On the daemon's machine: put back what an `apply` that was killed had replaced.

Request: {directory: the user's}
Result: {notices: [sentence]}
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.changes.apply import undo_interrupted
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    return {"notices": undo_interrupted(job.request["directory"])}
