"""Jobs between a session's base repository and that one's remote. None runs in a checkout.

As for a base branch, each request has `checkout` and `mirror`. All but the first have `remote`.
"""

from __future__ import annotations

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.worker.checkout.changes.pushing import push_commit
from mjolnir.worker.checkout.checkpoints.multipart import Multipart
from mjolnir.worker.checkout.git import Git, without_credentials
from mjolnir.worker.checkout.landing.advancing import advance
from mjolnir.worker.checkout.landing.base_repository import BaseRepository
from mjolnir.worker.checkout.landing.committing import receive_work
from mjolnir.worker.checkout.landing.merging import merge_base, trial_of
from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.jobs.job import Job


def run_remote_find(job: Job) -> Json:
    """Say which remote a branch follows.

    Request: {branch?, directory?: a repository, in place of `checkout`}
    Result: {remote, urls: [as it is written, and as Git rewrites that]}
    """
    request = job.request
    git = Git.at(request["directory"]) if "directory" in request else _base_repository(job).git
    followed = git.ask("config", f"branch.{request.get('branch') or git.branch()}.remote")
    remotes = git.lines("remote")
    remote = next((each for each in (followed, "origin") if each and each in remotes), None)
    if remote is None:
        return {"remote": None, "urls": []}
    urls = git.ask("config", f"remote.{remote}.url") or "", git.text("remote", "get-url", remote)
    return {"remote": remote, "urls": [without_credentials(each) for each in urls]}


def run_remote_fetch(job: Job) -> Json:
    """Fetch branches, and change no ref.

    Request: {branches}
    Result: {tips: {branch: commit}, of those that the remote has}
    """
    return {"tips": _fetch(job, _base_repository(job).git, *job.request["branches"])}


def run_remote_conflicts(job: Job) -> Json:
    """Merge two of the remote's branches, in a repository that is thrown away.

    Request: {branch, base}
    Result: {conflicts: [paths]}
    """
    git, branch, base = _base_repository(job).git, job.request["branch"], job.request["base"]
    if len(tips := _fetch(job, git, branch, base)) < 2:
        return {"conflicts": []}
    with trial_of(git) as trial:
        common = merge_base(trial.git, tips[branch], tips[base], None)
        return {"conflicts": trial.merge_keeping_ours(common, tips[base], tips[branch])[1]}


def run_remote_push(job: Job) -> Json:
    """Push a session's work, past the person's own hooks. It is never forced.

    Request: {work, branch, base}
    Data in: what `commit_work` wrote.
    Result: {head: what the branch now holds, or null if it has commits that the work lacks}
    """
    git, request, data = _base_repository(job).git, job.request, job.read()
    work, branch, base = request["work"], request["branch"], request["base"]
    with trial_of(git) as trial:
        receive_work(Multipart(data), trial.git, git)
        list(data)
        tips = _fetch(job, git, branch, base)
        if base not in tips:
            raise WireError(
                "refused", f"the remote has no branch {base!r}; push it, or name a base"
            )
        git.add_pack(trial.git.pack([work], tips.values()))
    if (tip := tips.get(branch)) and git.is_ancestor(work, tip):
        return {"head": tip}
    if tip and not git.is_ancestor(tip, work):
        return {"head": None}
    push_commit(git.with_hooks(None), work, branch, request["remote"])
    return {"head": work}


def run_remote_pull(job: Job) -> Json:
    """Fast-forward a branch to the remote's, with any working tree that is on it.

    Request: {branch}
    Result: {problem: why it could not be, or null}
    """
    repository, branch = _base_repository(job), job.request["branch"]
    old, new = repository.tip(branch), _fetch(job, repository.git, branch).get(branch)
    if new is None or repository.holds(branch, new):
        return {"problem": None}
    repository.git.set_refs({f"refs/remotes/{job.request['remote']}/{branch}": new})
    if old and not repository.git.is_ancestor(old, new):
        return {"problem": "it has commits that the remote lacks"}
    moved = advance(repository, branch, old, new)
    return {"problem": None if moved["outcome"] == "landed" else moved.get("reason", "it moved")}


def _base_repository(job: Job) -> BaseRepository:
    return BaseRepository(repository_of(job.request["checkout"]), job.request["mirror"])


def _fetch(job: Job, git: Git, *branches: str) -> dict[str, str]:
    for branch in branches:
        if not git.is_branch_name(branch):
            raise WireError("refused", f"{branch!r} is not a valid branch name")
    remote, names = job.request["remote"], {f"refs/heads/{each}": each for each in branches}
    listed = (line.split("\t") for line in git.lines("ls-remote", "--", remote, *names))
    tips = {ref: commit for commit, ref in listed if ref in names}
    if lacking := [ref for ref, commit in tips.items() if not git.present([commit])]:
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        git.run("fetch", *options, "--refmap=", "--", remote, *lacking)
    return {names[ref]: commit for ref, commit in tips.items()}
