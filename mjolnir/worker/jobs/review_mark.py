"""Record that commits have been reviewed, which lets them through the pre-push gate.

Request: {checkout, changes: [{repository, head}]}
Result: {}
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.changes.reviewed import mark
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    for change in job.request["changes"]:
        repository = repository_of(job.request["checkout"], change["repository"])
        mark(Git.at(repository["path"]), change["head"])
    return {}
