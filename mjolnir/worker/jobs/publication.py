"""Say whether a checkout holds work that is not known to be on a remote.

If some commit seems to be on none, it asks the project's remotes, for a few seconds at most.

Request: {checkout, with_ignored?: count the ignored files that no tool rebuilds}
Result: {unpublished: bool, summary: a sentence, or null}. In place, nothing is unpublished.
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.changes.pushing import unpublished_work
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    summary = unpublished_work(job.request["checkout"], job.request.get("with_ignored", False))
    return {"unpublished": summary is not None, "summary": summary}
