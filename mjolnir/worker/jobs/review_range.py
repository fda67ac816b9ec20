"""Find the committed work that is still to be reviewed.

Request: {checkout}
Result: {changes: [{repository, path, base, head}]}, without the repositories that have none
Errors: `refused` while a tracked file has uncommitted changes, or without a repository.
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.changes.reviewed import unreviewed
from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    checkout = job.request["checkout"]
    repositories = checkout["repositories"] or [repository_of(checkout)]
    return {"changes": list(filter(None, map(unreviewed, repositories)))}
