"""On the daemon's machine: bring a session's work into the user's own checkout.

Request: {archive: a path, store, checkout, directory: the user's, mode, repository?: an id}
    mode "changes"    all of the work becomes unstaged changes
    mode "commits"    its commits go onto the current branch, and the rest becomes unstaged changes
Result: {head, commits: how many were added, files: [those that changed], notices: [sentence]}
Errors: `refused` for a conflict, naming the files. After any error, nothing has changed.

It notes beside the archive what it applied, so that the next apply brings only what is new.
"""

import os

from mjolnir.protocol.frames import Json, WireError
from mjolnir.worker.checkout.changes.apply import apply
from mjolnir.worker.checkout.checkpoints.archive import open_archive
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    request = job.request
    if request["mode"] not in ("commits", "changes"):
        raise WireError("invalid", "the mode must be `commits` or `changes`")
    repository = repository_of(request["checkout"], request.get("repository"))
    store, as_commits = ProjectStore(request["store"]), request["mode"] == "commits"
    with open_archive(request["archive"], job.progress) as archive:
        return apply(
            archive,
            store,
            repository,
            request["directory"],
            as_commits,
            os.path.dirname(request["archive"]),
        )
