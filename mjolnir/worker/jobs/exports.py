"""Jobs that bring a checkpoint's work to the user, as changes or as a Git bundle."""

from __future__ import annotations

import os

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.worker.checkout.checkpoints.archive import open_archive
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.jobs.job import Job


def run_apply(job: Job) -> Json:
    """On the daemon's host: bring a session's work into the user's own checkout.

    Request: {archive: a path, store, checkout, directory: the user's, mode, repository?: an id}
        mode "changes"    all of the work becomes unstaged changes
        mode "commits"    its commits go onto the current branch, and the rest stays unstaged
        on_conflict, resolved     as `Conflicts` takes them, the latter as [{path, yours}]
    Result: {head, commits: how many were added, files: [those that changed], notices: [sentence],
             conflicts?: [{path, yours?, marked?, session_path}]}
    Errors: `refused` for a conflict, naming the files. After any error, nothing has changed.

    It notes beside the archive what it applied, so that the next apply brings only what is new.
    """
    from mjolnir.worker.checkout.changes.apply import apply

    request = job.request
    if request["mode"] not in ("commits", "changes"):
        raise WireError("invalid", "the mode must be `commits` or `changes`")
    repository = repository_of(request["checkout"], request.get("repository"))
    store, as_commits = ProjectStore(request["store"]), request["mode"] == "commits"
    with open_archive(request["archive"], job.progress) as archive:
        result = apply(
            archive,
            store,
            repository,
            request["directory"],
            as_commits,
            os.path.dirname(request["archive"]),
            request.get("on_conflict", "refuse"),
            {each["path"]: each["yours"] for each in request.get("resolved", ())},
        )
    for each in result.get("conflicts", ()):
        path = os.path.join(repository["path"], each["path"])
        each["session_path"] = os.path.relpath(path, request["checkout"]["cwd"])
    return result


def run_apply_undo(job: Job) -> Json:
    """On the daemon's host: put back what an `apply` that was killed had replaced.

    Request: {directory: the user's}
    Result: {notices: [sentence]}
    """
    from mjolnir.worker.checkout.changes.apply import undo_interrupted

    return {"notices": undo_interrupted(job.request["directory"])}


def run_bundle(job: Job) -> Json:
    """On the daemon's host: bundle the commits from the session's base to its HEAD.

    Request: {archive: a path, store, checkout, output: a path, repository?: an id}
    Result: {repository: its id, head, commits: how many, size, uncommitted: files, or null}
    Errors: `refused` if there are no such commits.
    """
    from mjolnir.worker.checkout.changes.export import write_bundle

    request = job.request
    repository = repository_of(request["checkout"], request.get("repository"))
    with open_archive(request["archive"], job.progress) as archive:
        return write_bundle(archive, ProjectStore(request["store"]), repository, request["output"])
