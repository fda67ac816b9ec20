"""On the daemon's machine: write a Git bundle of the commits from the session's base to its HEAD.

Request: {archive: a path, store, checkout, output: a path, repository?: an id, else the primary}
Result: {repository: its id, head, commits: how many, size, uncommitted: files, or null}
Errors: `refused` if there are no such commits.
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.changes.export import write_bundle
from mjolnir.worker.checkout.checkpoints.archive import open_archive
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    request = job.request
    repository = repository_of(request["checkout"], request.get("repository"))
    with open_archive(request["archive"], job.progress) as archive:
        return write_bundle(archive, ProjectStore(request["store"]), repository, request["output"])
