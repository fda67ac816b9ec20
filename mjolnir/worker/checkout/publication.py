"""Pushing a session's commits, and finding the work that has not been pushed."""

from __future__ import annotations

from collections.abc import Iterator

from mjolnir.worker.checkout.git import OBJECT_ID, Git, joined, without_credentials
from mjolnir.worker.checkout.layout import Checkout, Repository, below, repository_of
from mjolnir.worker.checkout.records import read_basis
from mjolnir.worker.checkout.source import ORIGIN, configure
from mjolnir.worker.checkout.survey import Survey, loose_paths
from mjolnir.worker.wire import Json, WireError


def push(checkout: Checkout, branch: str, repository_id: str | None) -> Json:
    # With the user's hooks: Git LFS uploads its objects from one, and others guard the remote.
    git = Git.at(repository_of(checkout, repository_id)["path"], hooks=True)
    return _push(git, git.head(), branch)


def push_saved(git: Git, head: str | None, repository: Repository, branch: str) -> Json:
    """From a throwaway repository to the recorded remote, which no archive can redirect."""
    origin = [(ORIGIN, repository["origin"])] if repository["origin"] else []
    configure(git, [*origin, *((key, value) for key, value in repository["config"])])
    if b"filter=lfs" in git.attempt("cat-file", "blob", f"{head}:.gitattributes").stdout:
        raise WireError(
            "refused", "Git LFS objects can be pushed only by a session on the project's machine"
        )
    return _push(git, head, branch)


def _push(git: Git, head: str | None, branch: str) -> Json:
    if not git.is_branch_name(branch):
        raise WireError("refused", f"{branch!r} is not a valid branch name")
    remote = git.ask("config", "remote.pushDefault") or "origin"
    name = without_credentials(remote)
    if remote not in git.lines("remote"):
        raise WireError("refused", f"this checkout has no remote named {name} to push to")
    if head is None:
        raise WireError("refused", "there is no commit to push")
    options = ("--quiet", "--no-follow-tags")
    git.run("push", *options, "--", remote, f"{head}:refs/heads/{branch}")
    return {"branch": branch, "remote": name}


def unpublished_work(checkout: Checkout) -> str | None:
    """A sentence on the work that only this checkout is known to hold, if there is any."""
    if not checkout["managed"]:
        return None
    root = checkout["root"]
    files, nested = loose_paths(checkout)
    found = [f"{_counted(len(files), 'file')} outside the repositories"] if files else []
    pending = [repository["destination"] for repository in checkout["repositories"]] + nested
    for path in pending:
        git = Git.at(below(root, path))
        if work := list(_work(git)):
            found.append(f"{path or 'the repository'} has {', '.join(work)}")
        pending += (below(path, inner) for inner in Survey(git).nested)
    return f"Not known to be on a remote: {'; '.join(found)}." if found else None


def _work(git: Git) -> Iterator[str]:
    refs = git.refs()
    # The stash is counted apart, and refs/mj/ holds only what the session began with, and reviews.
    elsewhere = ("refs/remotes/", "refs/mj/", "refs/stash")
    tips = [git.head() or "", *(to for name, to in refs.items() if not name.startswith(elsewhere))]
    revisions = [*filter(OBJECT_ID.fullmatch, tips), *(f"^{name}" for name in read_basis(git))]
    options = ("--count", "--stdin", "--not", "--remotes")
    counts = {
        "unpushed commit": int(git.text("rev-list", *options, feed=joined(revisions, "\n"))),
        "uncommitted change": len(git.changed_paths()),
        "stashed change": len(git.lines("stash", "list")) if "refs/stash" in refs else 0,
    }
    return (_counted(count, noun) for noun, count in counts.items() if count)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
