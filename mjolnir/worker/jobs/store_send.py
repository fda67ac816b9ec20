"""On the target: write the history that the project store lacks.

Request: {checkout, wants: from `store_lacks`}
Data out: what `store_add` reads.
Result: {}
"""

from mjolnir.worker.checkout.archive import Meter
from mjolnir.worker.checkout.store import send_history
from mjolnir.worker.job import Job
from mjolnir.worker.wire import Json


def run(job: Job) -> Json:
    history = send_history(job.request["checkout"], job.request["wants"])
    for chunk in Meter("Saved history:", job.progress).count(history):
        job.write(chunk)
    return {}
