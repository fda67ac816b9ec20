"""Which of a repository's commits have been reviewed, and which are still to be."""

from __future__ import annotations

from mjolnir.protocol import Json
from mjolnir.protocol.checkouts import REVIEWED
from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import named
from mjolnir.worker.checkout.changes.own_work import default_branch
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.layout import CheckoutRepository


def unreviewed(repository: CheckoutRepository) -> Json | None:
    """Where HEAD adds nothing to what needs no review, it is marked as reviewed instead."""
    git = Git.at(repository["path"])
    changed = git.records("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames")
    if changed:
        paths = named(record[3:] for record in changed)
        raise WireError("refused", f"commit the tracked changes in {git.path} first: {paths}")
    if (head := git.head()) is None:
        return None
    floor = _floor(git, head, repository["start"])
    base = _latest_reviewed(git, floor, head) or floor or git.empty_tree()
    if _tree(git, base) == _tree(git, head):
        mark(git, head)
        return None
    return {"repository": repository["id"], "path": git.path, "base": base, "head": head}


def mark(git: Git, commit: str) -> None:
    git.set_refs({REVIEWED + _tree(git, commit): commit})


def set_baseline(repository: CheckoutRepository, revision: str) -> str:
    """Only at what the session did not make, or has published, so that it skips no review."""
    git, start = Git.at(repository["path"]), repository["start"]
    commit, head = git.commit(revision), git.head()
    if commit is None or head is None or not git.is_ancestor(commit, head):
        raise WireError("refused", f"{revision!r} is not a commit in the history of HEAD")
    if git.text("rev-list", "-1", commit, "--not", "--remotes", *filter(None, [start])):
        raise WireError("refused", f"{revision!r} is unpublished work of this session; review it")
    mark(git, commit)
    return commit


def _tree(git: Git, name: str) -> str:
    return git.text("rev-parse", "--verify", f"{name}^{{tree}}")


def _floor(git: Git, head: str, start: str | None) -> str | None:
    """The last commit that is no business of this review, whatever has been reviewed."""
    began = git.ask("merge-base", start, head) if start and git.commit(start) else None
    default = default_branch(git)
    shared = default and git.ask("merge-base", default, head)
    if not (shared and began):
        return shared or began
    is_on_default = default and default.split("/", 3)[-1] == git.branch()
    # After a pull, what lies between the start and the merge base is other people's.
    return began if is_on_default and git.is_ancestor(shared, began) else shared


def _latest_reviewed(git: Git, floor: str | None, head: str) -> str | None:
    if not (reviewed := git.refs(REVIEWED)):
        return None
    span = ("--ancestry-path", f"{floor}..{head}") if floor else (head,)
    listed = git.lines("rev-list", "--topo-order", "--format=%T", *span, "--")
    commits = (line.removeprefix("commit ") for line in listed[::2])
    trees = iter(listed[1::2])
    return next((commit for commit in commits if REVIEWED + next(trees) in reviewed), None)
