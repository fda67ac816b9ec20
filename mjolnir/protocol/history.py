"""Snapshots of a checkout's files, which a worker records at each turn's boundary."""

from __future__ import annotations

from typing import TypedDict

# Among a snapshot's paths, this stands for the agent's private home.
PRIVATE_HOME = "~"


class Unfinished(TypedDict):
    """A merge, rebase or cherry-pick that has not ended, or the conflicts that one has left."""

    tree: str  # Git's files about it below `git/`, and each stage of the index below its number.
    objects: list[str]  # Those that the files name.
    branches: dict[str, str]  # The branch that is being rebased, with its commit.


class RepositorySnapshot(TypedDict):
    head: str | None
    branch: str | None
    committed: str | None  # HEAD's tree.
    index: str | None  # A tree. There is none while the index holds conflicts.
    tree: str  # The working files: unstaged and untracked ones too, but no ignored one.
    skipped: list[str]  # Paths that are left alone: very large files, and nested repositories.
    unfinished: Unfinished | None


# By each repository's path below the checkout's root.
FilesSnapshot = dict[str, RepositorySnapshot]


class ChangedFiles(TypedDict):
    paths: list[str]  # The first hundred.
    count: int
