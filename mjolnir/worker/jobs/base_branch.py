"""Jobs that run where a session's base branch is.

Each request has `checkout`, and `mirror`: a directory for a project that was cloned from a URL.
"""

from __future__ import annotations

from mjolnir.protocol import Json
from mjolnir.worker.checkout.landing.base_repository import BaseRepository
from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.jobs.job import Job


def run_base_find(job: Job) -> Json:
    """Choose the base branch, and say where it is.

    Request: {branch?, preferred?: a revision that may be a branch, candidate?: a commit that an
              advance may have been cut short with}
    Result: {repository: its name, is_remote, branch, tip, shared: [commits that the session has
             too], has_landed: whether the branch holds `candidate`, is_unrelated: whether nobody
             named the branch, and it lacks the commit that the session began at}
    """
    return _find(job, _base_repository(job))


def run_base_send(job: Job) -> Json:
    """As `base_find`, and write a pack of the branch.

    Request: {known?: [what the receiver has, in place of `shared`], also?: [more commits to send],
              commit?: one that was fetched from the remote's `branch`, to send as the tip}
    """
    repository, request = _base_repository(job), job.request
    commit = request.get("commit")
    found = {"branch": request["branch"], "tip": commit} if commit else _find(job, repository)
    wanted = repository.git.present([found["tip"] or "", *request.get("also", ())])
    for chunk in repository.git.pack(
        wanted, repository.git.present(request.get("known", repository.shared))
    ):
        job.write(chunk)
    return found


def run_base_candidate(job: Job) -> Json:
    """Put a session's work on the tip, and leave the repository's branches and files alone.

    Request: {tip, work: its HEAD, landed, message, squash}
    Data in: what `commit_work` wrote. Data out: a pack of the candidate.
    Result: {candidate}, or {conflicts: [paths]}
    """
    from mjolnir.worker.checkout.checkpoints.multipart import Multipart
    from mjolnir.worker.checkout.landing.candidate import build_candidate
    from mjolnir.worker.checkout.landing.committing import receive_work
    from mjolnir.worker.checkout.landing.merging import trial_of

    repository, data = _base_repository(job), job.read()
    asked = (job.request[each] for each in ("tip", "work", "landed", "message", "squash"))
    with trial_of(repository.git) as trial:
        receive_work(Multipart(data), trial.git, repository.git)
        list(data)
        built = build_candidate(trial, *asked)
        if candidate := built.get("candidate"):
            for chunk in trial.git.pack([candidate], repository.shared):
                job.write(chunk)
    return built


def run_base_advance(job: Job) -> Json:
    """Move the branch from `tip` to `candidate`, with any working tree that is on it.

    Request: {branch, tip, candidate}
    Data in: what `base_candidate` wrote.
    Result: {outcome: landed, moved or blocked, reason?}
    """
    from mjolnir.worker.checkout.landing.advancing import advance

    repository, request = _base_repository(job), job.request
    repository.git.add_pack(job.read())
    return advance(repository, request["branch"], request["tip"], request["candidate"])


def run_base_push(job: Job) -> Json:
    """Push the branch.

    Request: {branch}
    Result: {}
    """
    from mjolnir.worker.checkout.landing.advancing import push_branch

    repository, branch = _base_repository(job), job.request["branch"]
    # A mirror's branch moves by being pushed.
    if not repository.is_mirror:
        push_branch(repository, branch, repository.tip(branch))
    return {}


def _base_repository(job: Job) -> BaseRepository:
    return BaseRepository(repository_of(job.request["checkout"]), job.request["mirror"])


def _find(job: Job, repository: BaseRepository) -> Json:
    repository.refresh()
    named = job.request.get("branch"), job.request.get("preferred")
    branch = repository.base_branch(*named)
    if candidate := job.request.get("candidate"):
        from mjolnir.worker.checkout.landing.advancing import settle

        settle(repository, branch)
    return {
        "repository": repository.name,
        "is_remote": repository.is_mirror,
        "branch": branch,
        "tip": repository.tip(branch),
        "shared": repository.shared,
        "is_unrelated": branch not in named and not repository.holds_start(branch),
        "has_landed": bool(candidate) and repository.holds(branch, str(candidate)),
    }
