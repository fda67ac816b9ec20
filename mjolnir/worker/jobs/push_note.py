"""On the target: move the remote-tracking branch after `push_saved` has pushed from elsewhere.

Request: {checkout, pushed: the result of `push_saved`}
Result: {}
"""

from mjolnir.worker.checkout.publication import note_pushed
from mjolnir.worker.job import Job
from mjolnir.worker.wire import Json


def run(job: Job) -> Json:
    note_pushed(job.request["checkout"], job.request["pushed"])
    return {}
