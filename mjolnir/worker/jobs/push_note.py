"""On the target: move the remote-tracking branch after `push_saved` has pushed from elsewhere.

Request: {checkout, pushed: the result of `push_saved`}
Result: {}
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.changes.pushing import note_pushed
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    note_pushed(job.request["checkout"], job.request["pushed"])
    return {}
