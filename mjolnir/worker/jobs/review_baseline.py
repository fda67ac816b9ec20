"""Make later reviews start after a commit.

Request: {checkout, revision, repository?: an id, else the primary one}
Result: {commit}
Errors: `refused` unless it is in HEAD's history, and published or older than the session.
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.changes.reviewed import set_baseline
from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    repository = repository_of(job.request["checkout"], job.request.get("repository"))
    return {"commit": set_baseline(repository, job.request["revision"])}
