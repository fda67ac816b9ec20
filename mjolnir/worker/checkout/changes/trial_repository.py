"""Merging trees for a repository while leaving no trace in it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from mjolnir.protocol.frames import WireError
from mjolnir.system.directories import remove_tree
from mjolnir.system.paths import named
from mjolnir.worker.checkout.checkpoints import git_index
from mjolnir.worker.checkout.checkpoints.project_store import borrow
from mjolnir.worker.checkout.git import Git, GitError


def conflict(paths: Iterable[str], rival: str) -> WireError:
    return WireError(
        "refused",
        f"the session's work conflicts with {rival} in {named(paths)}; nothing was changed",
    )


class TrialRepository:
    """A throwaway repository that reads the user's objects too, and takes every new one."""

    def __init__(self, git: Git, user: Git) -> None:
        borrow(git, user.file("objects"))
        self.git = git
        self.user = user
        # With the user's configuration, which knows their name and their filters.
        self.as_user = user.using(GIT_OBJECT_DIRECTORY=os.path.join(git.path, "objects"))

    @property
    def signing(self) -> list[str]:
        """The options that make `commit-tree` sign as `git commit` would."""
        return ["-S"] * (self.as_user.ask("config", "--bool", "commit.gpgSign") == "true")

    def empty_directory(self, name: str) -> str:
        path = os.path.join(self.git.path, name)
        remove_tree(path)
        os.mkdir(path)
        return path

    def with_index(self, git: Git, tree: str) -> Git:
        staging = git.using(GIT_INDEX_FILE=os.path.join(self.empty_directory("staging"), "index"))
        staging.run("read-tree", tree)
        return staging

    def with_user_index(self, name: str) -> Git:
        return git_index.with_index_copy(
            self.as_user, os.path.join(self.empty_directory(name), "index")
        )

    def changed_paths(self, old: str, new: str, *options: str) -> list[str]:
        return self.git.records("diff-tree", "-r", "-z", "--name-only", *options, old, new, "--")

    def merge(self, base: str, ours: str, theirs: str, rival: str) -> str:
        """The tree of a three-way merge. Each side is a tree or a commit."""
        git, conflicts = self._attempt(base, ours, theirs)
        if conflicts:
            raise conflict(conflicts, rival)
        return git.text("write-tree")

    def merge_keeping_ours(self, base: str, ours: str, theirs: str) -> tuple[str, list[str]]:
        """The tree of a merge in which our side wins each conflict, and the paths that had one."""
        git, conflicts = self._attempt(base, ours, theirs)
        if conflicts:
            git, left = self._attempt(base, ours, theirs, "--ours")
            git_index.update_paths(git, unmerged := set(left), "--force-remove")
            git_index.set_entries(
                git, (e for e in git_index.tree_entries(git, ours) if e.path in unmerged)
            )
        return git.text("write-tree"), conflicts

    def conflicting_paths(self, base: str, ours: str, theirs: str) -> list[str]:
        return self._attempt(base, ours, theirs)[1]

    def brought_up_to(self, commit: str, upstream: Iterable[str], start: str) -> str:
        """The tree of a commit at or just after `start`, had it taken in those other commits."""
        tree, merged = commit, [start]
        for each in upstream:
            shared = self.as_user.ask("merge-base", each, *merged) or self.git.empty_tree()
            tree = self.merge_keeping_ours(shared, each, tree)[0]
            merged.append(each)
        return tree

    def replay(self, commit: str, onto: str | None) -> str | None:
        """The commit that `git cherry-pick --ff` would end on."""
        header, _, message = self.git.run("cat-file", "commit", commit).partition(b"\n\n")
        found = re.search(r"^parent (\w+)$", os.fsdecode(header), re.MULTILINE)
        parent, empty = found[1] if found else None, self.git.empty_tree()
        if parent == onto:
            return commit
        tree = self.merge(parent or empty, onto or empty, commit, "your commits")
        if not self.changed_paths(onto or empty, tree):
            return onto
        author = re.search(r"^author (.*?) ?<(.*)> (\d+ \S+)$", os.fsdecode(header), re.MULTILINE)
        if author is None:
            raise WireError("failed", f"the session's commit {commit} has no author")
        return self.as_user.using(
            GIT_AUTHOR_NAME=author[1], GIT_AUTHOR_EMAIL=author[2], GIT_AUTHOR_DATE=f"@{author[3]}"
        ).text("commit-tree", *self.signing, *(("-p", onto) if onto else ()), tree, feed=message)

    def _attempt(self, base: str, ours: str, theirs: str, *options: str) -> tuple[Git, list[str]]:
        """An index that holds the merge, and the paths that conflict."""
        base, ours, theirs = self.git.lines(
            "rev-parse", *(f"{side}^{{tree}}" for side in (base, ours, theirs))
        )
        # Git takes a missing file for an unchanged one, so nothing has to be checked out.
        empty = self.git.in_work_tree(self.empty_directory("merge"))
        git = self.with_index(empty, theirs if base == ours else ours)
        if base in (ours, theirs) or ours == theirs:
            return git, []
        ended = git.attempt("merge-recursive", *options, base, "--", ours, theirs)
        if ended.returncode not in (0, 1):
            raise GitError("merge-recursive", ended.returncode, ended.stderr)
        conflicts = ended.returncode and (unmerged_paths(git) or self.changed_paths(base, theirs))
        return git, conflicts or []


def unmerged_paths(git: Git) -> list[str]:
    return [record.partition("\t")[2] for record in git.records("ls-files", "--unmerged", "-z")]
