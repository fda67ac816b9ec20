"""Reading and staging the working files and index of a repository that somebody is using."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator

from mjolnir.system.paths import Tree, find, parents
from mjolnir.worker.checkout.changes.transaction import Transaction, changed_meanwhile
from mjolnir.worker.checkout.changes.trial_repository import TrialRepository, conflict
from mjolnir.worker.checkout.checkpoints import git_index
from mjolnir.worker.checkout.checkpoints.saved_tree import pinned_commits
from mjolnir.worker.checkout.folded_names import cannot_hold, twins_in
from mjolnir.worker.checkout.git import Git, joined
from mjolnir.worker.checkout.layout import below


class WorkingFiles:
    """The tracked files as they are now, and any others that are in the way of `touched`.

    `top` is where the repository lies in the one that the transaction is of.
    """

    def __init__(self, trial: TrialRepository, touched: Iterable[str], top: str = "") -> None:
        self._trial = trial
        self._top = top
        self._files = Tree(trial.as_user.path)
        self._git = git = trial.with_user_index("working")
        git.run("add", "--update")
        paths = sorted({step for path in touched for step in (*parents(path), path)})
        # The session has changed their case, so what is found there is a tracked file's twin.
        self._respelt: set[str] = set()
        if groups := twins_in(self._files.root, paths):
            tracked = set(git.records("ls-files", "-z"))
            for twins in filter(tracked.intersection, groups):
                self._respelt.update(path for path in twins if path not in tracked)
        present = self._files_among(paths)
        # These flags would hide the user's edits from a merge.
        flagged = {r[2:] for r in git.records("ls-files", "-v", "-z") if not r.startswith("H")}
        for option in ("--no-assume-unchanged", "--no-skip-worktree"):
            git_index.update_paths(git, flagged.intersection(present), option)
        git_index.update_paths(git, present, "--add", "--replace")
        self.tree = git.text("write-tree")
        self._staged: list[str] = []

    @property
    def staged_paths(self) -> list[str]:
        """From the top of the transaction's repository."""
        return [below(self._top, path) for path in self._staged]

    def stage(self, change: Transaction, old: str, new: str) -> None:
        """Write aside the files that differ between two trees, to take the working ones' place."""
        trial = self._trial
        self._check_room(old, new)
        links = {**pinned_commits(trial, old), **pinned_commits(trial, new)}
        self._staged = [path for path in trial.changed_paths(old, new) if path not in links]
        written = set(trial.changed_paths(old, new, "--diff-filter=d")).intersection(self._staged)
        self._check_twins(new, written)
        aside = trial.as_user.in_work_tree(Tree(change.files.new).directory(self._top))
        trial.with_index(aside, new).run("checkout-index", "-z", "--stdin", feed=joined(written))

    def check_unchanged(self) -> None:
        """An editor takes no lock, and may have saved a file since it was read."""
        self._git.attempt("update-index", "-q", "--refresh")
        known = set(self._git.records("ls-files", "-z"))
        edited = set(self._git.records("diff-files", "--name-only", "-z"))
        edited.update(self._files_among([path for path in self._staged if path not in known]))
        if changed := edited.intersection(self._staged):
            raise changed_meanwhile(below(self._top, path) for path in changed)

    def _check_room(self, old: str, new: str) -> None:
        """Git would clear a directory of ignored files to make room for a new file."""
        deleted = set(self._trial.changed_paths(old, new, "--diff-filter=D"))
        links = pinned_commits(self._trial, new)
        for path in self._trial.changed_paths(old, new, "--diff-filter=AT"):
            status = self._files.status(path)
            if status and stat.S_ISDIR(status.st_mode) and path not in links:
                names = find(os.path.join(self._files.root, path), ["**"])
                if others := {f"{path}/{name}" for name in names} - deleted:
                    raise conflict(others, "your untracked files")

    def _check_twins(self, new: str, written: set[str]) -> None:
        def paths() -> Iterator[str]:
            yield from (entry.path for entry in git_index.tree_entries(self._trial.git, new))

        for twins in twins_in(self._files.root, paths()):
            if written.intersection(twins):
                raise cannot_hold(below(self._top, path) for path in twins)

    def _files_among(self, paths: list[str]) -> list[str]:
        tree, paths = Tree(self._files.root), [p for p in paths if p not in self._respelt]
        return [p for p in paths if (found := tree.status(p)) and not stat.S_ISDIR(found.st_mode)]


def staged_index(trial: TrialRepository, change: Transaction) -> tuple[Git, str]:
    """A copy of the index, which the transaction will put in its place, and its tree."""
    git = git_index.with_index_copy(trial.as_user, os.path.join(change.own.new, "index"))
    return git, git.text("write-tree")
