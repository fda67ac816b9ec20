"""Bringing a session's work into the user's own checkout.

Every merge is done in a trial repository first. Then the user's is written in one transaction.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import Tree, named
from mjolnir.worker.checkout.changes.conflicts import Conflicts
from mjolnir.worker.checkout.changes.last_applied import AppliedRecord, LastApplied
from mjolnir.worker.checkout.changes.own_work import base_branches, taken_in
from mjolnir.worker.checkout.changes.transaction import Transaction, is_interrupted, transaction
from mjolnir.worker.checkout.changes.trial_repository import TrialRepository, unmerged_paths
from mjolnir.worker.checkout.changes.working_files import WorkingFiles, staged_index
from mjolnir.worker.checkout.checkpoints import git_state
from mjolnir.worker.checkout.checkpoints.archive import Archive
from mjolnir.worker.checkout.checkpoints.manifest import RepositoryState
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
from mjolnir.worker.checkout.checkpoints.saved_tree import nested_in, pinned_commits, saved_tree
from mjolnir.worker.checkout.checkpoints.verify import own_commits, state_of, unpacked
from mjolnir.worker.checkout.creating import source as sources
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.layout import CheckoutRepository, below


def apply(
    archive: Archive,
    store: ProjectStore,
    repository: CheckoutRepository,
    directory: str,
    as_commits: bool,
    records: str,
    on_conflict: str = "refuse",
    resolved: Mapping[str, str] | None = None,
) -> Json:
    """`records` is the session's own directory on this machine."""
    state, user = state_of(archive.manifest, repository), _repository_at(directory)
    with transaction(user) as change, ExitStack() as trials:
        conflicts = Conflicts(on_conflict, resolved or {}, change.notices)
        work = _Apply(archive, store, records, change, trials, conflicts)
        return work.run(repository, state, user, as_commits)


def undo_interrupted(directory: str) -> list[str]:
    """Put back what an apply that was killed had replaced. Gives notices."""
    top = sources.top_level(directory) if os.path.isdir(directory) else None
    if top is None or not is_interrupted(Git.at(top)):
        return []
    with transaction(Git.at(top)) as change:
        return change.notices


class _Apply:
    """One apply: of a repository, and of the submodules in it."""

    def __init__(
        self,
        archive: Archive,
        store: ProjectStore,
        records: str,
        change: Transaction,
        trials: ExitStack,
        conflicts: Conflicts,
    ) -> None:
        self._conflicts = conflicts
        self._archive = archive
        self._store = store
        self._records = records
        self._change = change
        self._trials = trials
        self._notices = change.notices
        self._staged: list[WorkingFiles] = []
        self._applied: list[AppliedRecord] = []

    def run(
        self, repository: CheckoutRepository, state: RepositoryState, user: Git, as_commits: bool
    ) -> Json:
        trial = self._trial(state, user)
        git, start, head = trial.git, repository["start"], state["head"]
        heads = [user.head()]
        tips = base_branches(repository, state["refs"])
        upstream = taken_in(git, start, head, tips, own_commits(git, state))
        if as_commits and not _can_leave_out(git, upstream, head, heads[0]):
            upstream = []
        base = repository["snapshot"] or start or git.empty_tree()
        base = trial.brought_up_to(base, upstream, start) if start else base
        had, pending = _pending(git, [*filter(None, [start]), *upstream], head, heads[0])
        since = had if had and all(git.is_ancestor(each, had) for each in upstream) else base
        for commit in pending if as_commits else []:
            heads.append(trial.replay(commit, heads[-1]))
        lacked = [each for each in upstream if not (heads[0] and git.is_ancestor(each, heads[0]))]
        try:
            self._stage_files(trial, state, "", base, since, heads[-1])
        except WireError as error:
            if lacked and error.code == "refused":
                raise WireError("refused", f"{error}. {_behind(lacked)}") from None
            raise
        conflicts = {"conflicts": self._conflicts.found} if self._conflicts.found else {}
        if self._conflicts.stop_the_apply:
            return {"head": heads[0], "commits": 0, "files": [], "notices": [], **conflicts}
        if heads[-1] and heads[-1] != heads[0]:
            self._stage_commits(trial, user, heads[0], heads[-1])
        files = sorted(path for each in self._staged for path in each.staged_paths)
        self._change.commit(files, [heads[0], heads[-1]], self._check_unchanged)
        for record in self._applied:
            record.publish()
        notices = [*self._notices, *_left_behind(self._archive, state)]
        notices += [_behind(lacked)] if lacked else []
        return {
            "head": heads[-1],
            "commits": len(set(heads)) - 1,
            "files": files,
            "notices": notices,
            **conflicts,
        }

    def _trial(self, state: RepositoryState, user: Git) -> TrialRepository:
        if git_state.is_unfinished(user) or unmerged_paths(user):
            raise WireError("refused", f"finish the merge or rebase in {user.path} first")
        if user.object_format() != state["object_format"]:
            raise WireError("refused", f"{user.path} is not a checkout of the session's project")
        git = self._trials.enter_context(unpacked(self._archive, state, self._store))
        pending = [state]
        for each in pending:
            if unresolved := [entry.path for entry in each["index"]["added"] if entry.stage != "0"]:
                raise WireError(
                    "refused", f"the session has unresolved conflicts in {named(unresolved)}"
                )
            for _, inner in nested_in(self._archive.manifest, each):
                pending.append(inner)
                if inner["pack"]:
                    git.add_pack(self._archive.read(inner["pack"]))
        return TrialRepository(git, user)

    def _stage_files(
        self,
        trial: TrialRepository,
        state: RepositoryState,
        top: str,
        base: str,
        since: str,
        head: str | None,
    ) -> None:
        """`base` is what the work stands on, and `since` the last of it that the user committed."""
        record = AppliedRecord(self._records, trial.as_user, state)
        theirs = saved_tree(trial, self._archive, state, base)
        earlier = _on_base(trial, record.read(trial), base) or since
        touched = {*trial.changed_paths(since, theirs), *trial.changed_paths(since, earlier)}
        working = WorkingFiles(trial, touched, top)
        ours = working.tree
        # The user may have edited what an earlier apply brought, or have thrown it away.
        caught_up, edited = trial.merge_keeping_ours(since, ours, earlier)
        if edited:
            self._notices.append(
                "Your edits to what was applied earlier were kept, in "
                f"{named(below(top, path) for path in edited)}."
            )
        merged = self._conflicts.merge(trial, top, earlier, caught_up, theirs)
        working.stage(self._change, ours, merged)
        self._staged.append(working)
        record.stage(
            trial, LastApplied(trial.git.text("rev-parse", f"{base}^{{tree}}"), theirs, head)
        )
        self._applied.append(record)
        self._stage_submodules(trial, state, top, base)

    def _stage_submodules(
        self, outer: TrialRepository, state: RepositoryState, top: str, base: str
    ) -> None:
        pinned = pinned_commits(outer, base)
        for path, inner in nested_in(self._archive.manifest, state):
            is_untouched = inner["head"] == pinned.get(path) and inner["uncommitted"] == 0
            if path not in pinned or is_untouched:
                continue
            if not Tree(outer.as_user.path).status(f"{path}/.git"):
                raise WireError(
                    "refused",
                    f"the session changed the submodule {named([below(top, path)])}, which is not "
                    "checked out here; nothing was changed",
                )
            user = Git.at(os.path.join(outer.as_user.path, path))
            trial, commit = self._trial(inner, user), pinned[path]
            self._stage_files(trial, inner, below(top, path), commit, commit, user.head())

    def _stage_commits(self, trial: TrialRepository, user: Git, old: str | None, new: str) -> None:
        git, staged = staged_index(trial, self._change)
        restaged = trial.merge(old or trial.git.empty_tree(), staged, new, "your staged changes")
        git.run("read-tree", "-m", "-i", staged, restaged)
        # `--strict`, because these objects came from wherever the agent ran.
        user.add_pack(git.pack([new, staged, restaged], [old] if old else []), "--strict")

    def _check_unchanged(self) -> None:
        for working in self._staged:
            working.check_unchanged()


def _repository_at(directory: str) -> Git:
    top = sources.top_level(sources.existing_directory(directory))
    if top is None:
        raise WireError("refused", f"{directory} is not in a Git repository")
    return Git.at(top)


def _can_leave_out(git: Git, upstream: list[str], head: str | None, user_head: str | None) -> bool:
    """A fast-forward brings the base branch's commits along, and so does a merge commit."""
    if not (upstream and head and user_head) or git.is_ancestor(user_head, head):
        return False
    return not git.run("rev-list", "--merges", "-1", head, "--not", *upstream, "--")


def _pending(
    git: Git, began: list[str], head: str | None, user_head: str | None
) -> tuple[str | None, list[str]]:
    """The session's commits that the user lacks, oldest first, and the one that they follow."""
    if head is None:
        return None, []
    known = [f"^{commit}" for commit in began]
    commits = git.lines("rev-list", "--first-parent", "--reverse", head, *known, "--")
    lacking, had = set(commits), None
    if user_head and commits:
        options = ("--cherry-pick", "--right-only", f"{user_head}...{head}")
        lacking = set(git.lines("rev-list", *options, *known, "--"))
    while commits and commits[0] not in lacking:
        had = commits.pop(0)
    return had, [commit for commit in commits if commit in lacking]


def _on_base(trial: TrialRepository, applied: LastApplied | None, base: str) -> str | None:
    """The work that was applied earlier, as it would be on the base that the session has now."""
    return trial.merge_keeping_ours(applied.base, applied.work, base)[0] if applied else None


def _behind(lacked: list[str]) -> str:
    commits = ", ".join(commit[:8] for commit in lacked)
    return f"The session's work stands on {commits} of its base branch, which you have yet to pull."


def _left_behind(archive: Archive, state: RepositoryState) -> Iterator[str]:
    others = [
        each["id"]
        for each in archive.manifest["repositories"]
        if each["id"] and each is not state and (each["made"] or each["uncommitted"])
    ]
    if others:
        yield f"The session also changed {named(others)}; each repository is applied by itself."
    if state["stashes"]:
        yield "The session's stashes were not applied."
