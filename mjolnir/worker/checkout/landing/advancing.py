"""Moving the base branch to a commit that has passed its check, if it is still where it was."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import all_parents, named, parents, read_bytes
from mjolnir.worker.checkout.changes.apply import undo_interrupted
from mjolnir.worker.checkout.changes.pushing import push_commit
from mjolnir.worker.checkout.changes.transaction import is_interrupted, transaction
from mjolnir.worker.checkout.changes.trial_repository import unmerged_paths
from mjolnir.worker.checkout.changes.working_files import WorkingFiles, staged_index
from mjolnir.worker.checkout.checkpoints.git_state import is_unfinished
from mjolnir.worker.checkout.git import Git, GitError
from mjolnir.worker.checkout.landing.base_repository import BaseRepository
from mjolnir.worker.checkout.landing.merging import trial_of

_WHY = "mj land"


def advance(repository: BaseRepository, branch: str, old: str | None, new: str) -> Json:
    """The outcome is `landed`, `moved` if the branch has, or `blocked` with a `reason`."""
    try:
        if repository.tip(branch) == old and old != new:
            _move(repository, branch, old, new)
    except GitError:
        repository.refresh()
        if repository.tip(branch) == old:
            raise
    except WireError as refusal:
        if refusal.code != "refused":
            raise
        return {"outcome": "blocked", "reason": str(refusal).removesuffix("; nothing was changed")}
    return {"outcome": "landed" if repository.holds(branch, new) else "moved"}


def settle(repository: BaseRepository, branch: str) -> None:
    """Clear up after an advance that was killed, in the working tree that it was changing."""
    with suppress(WireError):
        if using := _worktree_on(repository.git, f"refs/heads/{branch}"):
            undo_interrupted(using.path)


def push_branch(repository: BaseRepository, branch: str, commit: str | None) -> None:
    """To the branch's own remote, past the person's own hooks. It is never forced."""
    git = repository.git.with_hooks(None)
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    remote = next(filter(None, (git.ask("config", key) for key in keys)), None)
    push_commit(git, commit, branch, remote)


def _move(repository: BaseRepository, branch: str, old: str | None, new: str) -> None:
    ref = f"refs/heads/{branch}"
    if repository.is_mirror:
        push_branch(repository, branch, new)
        repository.git.set_refs({ref: new})
    elif using := _worktree_on(repository.git, ref):
        _fast_forward(using, ref, old, new)
    else:
        repository.git.run("update-ref", "-m", _WHY, ref, new, old or "")


def _worktree_on(git: Git, ref: str) -> Git | None:
    for entry in git.text("worktree", "list", "--porcelain").split("\n\n"):
        fields = dict(line.partition(" ")[::2] for line in entry.splitlines())
        if not os.path.exists(os.path.join(fields["worktree"], ".git")):
            continue
        tree = Git.at(fields["worktree"])
        if fields.get("branch") == ref:
            return tree
        for kind in ("merge", "apply") if "detached" in fields else ():
            if read_bytes(tree.file(f"rebase-{kind}/head-name")).strip() == os.fsencode(ref):
                raise WireError("refused", f"the branch is being rebased in {tree.path}")
    return None


def _fast_forward(git: Git, ref: str, old: str | None, new: str) -> None:
    before = old or git.empty_tree()
    touched = set(git.records("diff-tree", "-r", "-z", "--name-only", before, new, "--"))
    # First without the index's lock, which would fail the commands that the person answers with.
    if not is_interrupted(git):
        _require_room(git, touched, (path.rstrip("/") for path in git.changed_paths()))
    with transaction(git) as change, trial_of(git) as trial:
        working, (index, staged) = WorkingFiles(trial, touched), staged_index(trial, change)
        edited = {p for tree in (working.tree, staged) for p in trial.changed_paths(before, tree)}
        _require_room(git, touched, edited)
        index.run("read-tree", "-m", "-i", before, new)
        working.stage(change, before, new)

        def check() -> None:
            working.check_unchanged()
            if git.ask("symbolic-ref", "--quiet", "HEAD") != ref:
                raise WireError("refused", f"{git.path} has just left the branch")

        change.commit(working.staged_paths, [old, new], check, _WHY)


def _require_room(git: Git, touched: set[str], edited: Iterable[str]) -> None:
    if is_unfinished(git) or unmerged_paths(git):
        raise WireError("refused", f"a merge or rebase is in progress in {git.path}")
    in_the_way = touched | all_parents(touched)
    if overlap := {p for p in edited if p in in_the_way or touched.intersection(parents(p))}:
        raise WireError(
            "refused", f"you have uncommitted changes to {named(overlap)} in {git.path}"
        )
