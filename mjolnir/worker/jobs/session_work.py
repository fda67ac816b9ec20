"""Jobs that sync a session's checkout, and make its work ready to land."""

from __future__ import annotations

from mjolnir.protocol import Json
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.jobs.job import Job


def run_sync(job: Job) -> Json:
    """Merge the base branch into the checkout. It happens whole or not at all.

    Request: {checkout, branch, tip, landed}
    Data in: what `base_send` wrote.
    Result: {commits: how many are new, conflicts: [the paths that hold markers]}
    """
    from mjolnir.worker.checkout.landing.sync import sync

    git, request = _primary(job), job.request
    git.add_pack(job.read())
    return sync(git, request["branch"], request["tip"], request["landed"])


def run_sync_undo(job: Job) -> Json:
    """Put back what a `sync` that was killed had replaced.

    Request: {checkout}
    Result: {}
    """
    from mjolnir.worker.checkout.changes.apply import undo_interrupted

    undo_interrupted(_primary(job).path)
    return {}


def run_commit_work(job: Job) -> Json:
    """Commit whatever is uncommitted, and write the work for `base_candidate`.

    Request: {checkout, message, shared?: [commits to leave out; without it nothing is written]}
    Result: {work: HEAD, or null if the session has changed nothing}, or {problem: for the agent}
    """
    from mjolnir.worker.checkout.landing.committing import commit_work, has_own_work, send_work

    git, request = _primary(job), job.request
    if problem := commit_work(request["checkout"], request["message"]):
        return {"problem": problem}
    head = git.head()
    if head is None or not has_own_work(git, repository_of(request["checkout"])):
        return {"work": None}
    for chunk in send_work(git, head, request["shared"]) if "shared" in request else ():
        job.write(chunk)
    return {"work": head}


def run_copy_commit(job: Job) -> Json:
    """Make a scratch checkout of a candidate, in place of the last one of that name.

    Request: {checkout, candidate, name, given: [patterns of ignored files], share: whether to link
              the session's dependencies}
    Data in: what `base_candidate` wrote.
    Result: {checkout}. The caller removes its root.
    """
    from mjolnir.worker.checkout.scratch_copies import copy_commit, new_copy

    request = job.request
    copy = new_copy(request["checkout"], request["name"])
    for original, made in zip(request["checkout"]["repositories"], copy["repositories"]):
        own = Git.at(original["path"])
        if original["primary"]:
            candidate, given = request["candidate"], request["given"]
            copy_commit(own, candidate, made["path"], job.read(), given, request["share"])
        elif head := own.head():
            copy_commit(own, head, made["path"], None, (), request["share"])
    return {"checkout": copy}


def _primary(job: Job) -> Git:
    return Git.at(repository_of(job.request["checkout"])["path"])
