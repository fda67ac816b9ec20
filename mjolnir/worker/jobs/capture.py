"""On the target: write a checkpoint's archive. The checkout is not changed.

Request: {checkout, session?: any JSON, native?: {root, files: [glob patterns]}, transcript?: true,
          ignored?: `ignored.IgnoredRules`, or null to take no ignored file}
Data in, with `transcript`: the conversation as the daemon has stored it.
Data out: the archive.
Result: {sha256, size, omitted: [a phrase for each thing that was left out]}
Errors: `refused`, naming what a managed checkout holds that cannot be carried.

A whole checkpoint is these jobs, of which the first and third run on the target:
    capture > ARCHIVE; store_lacks; if it wants anything, store_send > FILE and store_add; verify
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.checkpoints.capture import capture
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    request = job.request
    session, native = request.get("session"), request.get("native")
    transcript = job.read() if request.get("transcript") else ()
    checkout, rules = request["checkout"], request.get("ignored", {})
    return capture(checkout, session, transcript, native, job.write, job.progress, rules)
