"""Write a patch of committed, uncommitted and untracked work.

Request: {checkout, base?: a revision, repository?: the id of the only one to compare,
          own_work?: true to leave out what the session has taken in from its base branch}
Data out: the patch. A bundle's other repositories follow the primary one, as `../other/file`.
Result: {base, head, head_descends_from_base}, of the primary or the named repository.
Errors, before any data: `refused` for an unknown base, or a directory without Git.
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.changes.diff import write_diff
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    request = job.request
    base, repository = request.get("base"), request.get("repository")
    return dict(
        write_diff(request["checkout"], base, repository, bool(request.get("own_work")), job.write)
    )
