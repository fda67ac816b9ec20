"""Make later reviews start after a commit.

Request: {checkout, revision, repository?: an id, else the primary one}
Result: {commit}
Errors: `refused` unless it is in HEAD's history, and published or older than the session.
"""

from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.checkout.reviewed import set_baseline
from mjolnir.worker.job import Job
from mjolnir.worker.wire import Json


def run(job: Job) -> Json:
    repository = repository_of(job.request["checkout"], job.request.get("repository"))
    return {"commit": set_baseline(repository, job.request["revision"])}
