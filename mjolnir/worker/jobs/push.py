"""Push HEAD as a branch, to `remote.pushDefault` or else `origin`. It never forces.

Request: {checkout, branch, repository?: an id, else the primary one}
Result: {branch, remote, head, uncommitted: how many changed files stayed behind}
Errors: `refused` for a bad name, no remote or no commit; `failed` with Git's words otherwise.
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.changes.pushing import push
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    return push(job.request["checkout"], job.request["branch"], job.request.get("repository"))
