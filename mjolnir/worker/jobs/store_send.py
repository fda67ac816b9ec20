"""On the target: write the history that the project store lacks.

Request: {checkout, wants: from `store_lacks`}
Data out: what `store_add` reads.
Result: {}
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.checkpoints.archive import ByteCounter
from mjolnir.worker.checkout.checkpoints.project_store import send_history
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    history = send_history(job.request["checkout"], job.request["wants"])
    for chunk in ByteCounter("Saved history:", job.progress).count(history):
        job.write(chunk)
    return {}
