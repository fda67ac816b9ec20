"""On the daemon's machine: push a checkpoint's HEAD as a branch, for a target that cannot.

Request: {archive: a path, store, checkout, branch}
Result: {branch, remote}
Errors: as for `push`; `refused` too for a repository that uses Git LFS.
"""

from mjolnir.worker.checkout.archive import open_archive
from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.checkout.publication import push_saved
from mjolnir.worker.checkout.store import Store
from mjolnir.worker.job import Job
from mjolnir.worker.wire import Json


def run(job: Job) -> Json:
    request = job.request
    repository = repository_of(request["checkout"], None)
    with open_archive(request["archive"], job.progress) as archive:
        return push_saved(archive, Store(request["store"]), repository, request["branch"])
