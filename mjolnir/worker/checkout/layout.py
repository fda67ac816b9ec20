"""What a checkout is, and the requests and results of the jobs that make and read one."""

from __future__ import annotations

import os
from typing import TypedDict

from mjolnir.protocol.frames import WireError


class CheckoutRepository(TypedDict):
    id: str
    path: str  # Its top level.
    destination: str  # Where it lies below a managed root.
    primary: bool
    source: str  # No URL in a `CheckoutRepository` holds credentials.
    origin: str | None
    base: str | None  # What a diff compares against. None if there was no commit yet.
    start: str | None  # The commit that was checked out.
    snapshot: str | None  # A commit of the uncommitted changes that it started with.
    branch: str | None  # The branch that was checked out.
    branched_from: str | None  # If `branch` was made at the tip of the source's current one, that.
    config: list[list[str]]  # The source's portable Git settings, as [key, value].
    unlocked: list[str]  # The filters whose keys it was given, such as git-crypt.
    default_branches: list[str]  # Each name that a remote's default branch may have.
    submodules: dict[str, str]  # Path -> origin.


class Checkout(TypedDict):
    root: str
    cwd: str  # Where the agent runs.
    subdirectory: str  # `cwd`, relative to the primary repository.
    managed: bool  # Whether we made `root`, and so may remove it.
    repositories: list[CheckoutRepository]  # Empty for a directory without Git.


class Inspection(TypedDict):
    directory: str
    repository: str | None
    dirty: bool
    origin: str | None
    secret_filters: list[str]


class SourceRequest(TypedDict):
    id: str
    source: str  # A URL, or the absolute path of a repository's top level.
    destination: str
    primary: bool


class RepositorySelection(TypedDict, total=False):
    """The request of `prepare`."""

    root: str
    repositories: list[SourceRequest]
    subdirectory: str
    at: str | None
    branch: str | None
    base: str | None
    start_from: str | None
    new_branch: str | None
    start_at_base: bool  # For a project directory: without `at`, start at `base`.
    no_later_history: bool
    dirty: bool
    copy: list[str]
    in_place: str | None
    leaving: bool  # It is for a sandbox or another machine, so nothing in it is decrypted.
    mirrors: str | None  # The clone cache. It is never used with `no_later_history`.


class Prepared(TypedDict):
    checkout: Checkout
    notices: list[str]


class Comparison(TypedDict):
    """The result of `diff`. Where there is no commit yet, the empty tree stands for one."""

    base: str
    head: str
    head_descends_from_base: bool


def repository_of(checkout: Checkout, repository_id: str | None = None) -> CheckoutRepository:
    """The repository of that id, or else the primary one."""
    for repository in checkout["repositories"]:
        if repository["id"] == repository_id or (repository_id is None and repository["primary"]):
            return repository
    if checkout["repositories"]:
        raise WireError("refused", f"this session has no repository named {repository_id!r}")
    raise WireError("refused", f"{checkout['cwd']} is not in a Git repository")


def managed_checkout(
    root: str, repositories: list[CheckoutRepository], subdirectory: str
) -> Checkout:
    """The checkout that these repositories make once they lie under `root`."""
    placed = [repository.copy() for repository in repositories]
    for repository in placed:
        repository["path"] = below(root, repository["destination"])
    primary = next(repository for repository in placed if repository["primary"])
    return Checkout(
        root=root,
        cwd=below(primary["path"], subdirectory),
        subdirectory=subdirectory,
        managed=True,
        repositories=placed,
    )


def below(directory: str, path: str) -> str:
    """Join two paths, either of which may be empty."""
    return os.path.join(directory, path) if path else directory
