"""Reading a user's own repository, without ever writing to it."""

from __future__ import annotations

import os
from collections.abc import Sequence

from mjolnir.protocol.checkouts import ORIGIN
from mjolnir.protocol.frames import WireError
from mjolnir.worker.checkout.checkpoints.remotes import overridden
from mjolnir.worker.checkout.git import Git, GitError, without_credentials
from mjolnir.worker.checkout.layout import CheckoutRepository, Inspection
from mjolnir.worker.checkout.settings import (
    Setting,
    filter_of,
    is_of_remotes,
    own_settings,
    secret_filters,
    split_origin,
)


def existing_directory(path: str) -> str:
    if "\0" in path or not os.path.exists(path):
        raise WireError("invalid", f"the directory {path} does not exist")
    if not os.path.isdir(path):
        raise WireError("invalid", f"{path} is not a directory")
    return os.path.realpath(path)


def top_level(directory: str) -> str | None:
    """The top of the work tree that holds a directory, if one does."""
    try:
        return Git(directory).text("rev-parse", "--show-toplevel")
    except GitError as error:
        if "not a git repository (or any" in error.reason or "in a work tree" in error.reason:
            return None
        raise WireError("refused", f"Git cannot read {directory}: {error.reason}") from None


def repository_at(directory: str) -> Git | None:
    """The one whose work tree holds a directory, or else the bare one that it is."""
    if top := top_level(directory):
        return Git.at(top)
    asked = Git(directory).attempt("rev-parse", "--is-bare-repository", "--git-dir")
    return local_repository(directory) if asked.stdout.split() == [b"true", b"."] else None


def inspect(path: str) -> Inspection:
    directory = existing_directory(os.path.expanduser(path))
    if (git := repository_at(directory)) is None:
        return Inspection(
            directory=directory, repository=None, dirty=False, origin=None, secret_filters=[]
        )
    origin = split_origin(own := own_settings(git))[0]
    return Inspection(
        directory=directory,
        repository=git.path,
        dirty=has_work_tree(git) and seems_dirty(git),
        origin=origin and without_credentials(origin),
        secret_filters=secret_filters(own),
    )


def is_dirty(git: Git) -> bool:
    return bool(git.run("status", "--porcelain", "--untracked-files=normal", "--no-renames"))


def seems_dirty(git: Git) -> bool:
    """For a notice. A source whose status fails, as with a broken filter, may still clone."""
    try:
        return is_dirty(git)
    except GitError:
        return False


def is_partial_clone(git: Git) -> bool:
    pattern = r"^(remote\..*\.promisor|extensions\.partialclone)$"
    return git.ask("config", "--get-regexp", pattern) is not None


def local_repository(source: str) -> Git | None:
    """The repository at a path, bare or not. None for a URL or a bundle file."""
    if not os.path.isabs(source) or os.path.isfile(source):
        return None
    if os.path.exists(os.path.join(existing_directory(source), ".git")):
        return Git.at(source)
    if not os.path.exists(os.path.join(source, "HEAD")):
        raise WireError("invalid", f"{source} is not the top of a Git repository")
    return Git(source, {"GIT_DIR": source})


def has_work_tree(git: Git) -> bool:
    return os.path.exists(os.path.join(git.path, ".git"))


def surviving(source: str) -> Git | None:
    """The repository that a checkout was cloned from, if this machine still has it."""
    try:
        local = local_repository(source)
        return local if local and local.text("rev-parse", "--git-dir") else None
    except WireError:
        return None


def current_settings(
    repository: CheckoutRepository, local: Git | None, carried: Sequence[Sequence[str]] = ()
) -> list[Setting]:
    """The recorded settings, with the remotes that a checkpoint `carried`.

    The record holds no secret. A source that is still here gives its own, and its credentials.
    """
    origin = [[ORIGIN, repository["origin"]]] if repository["origin"] else []
    recorded = [(k, v) for k, v in overridden([*origin, *repository["config"]], carried)]
    unlocked = repository.get("unlocked", [])
    if local is None:
        # Git then refuses those files, rather than commit them unencrypted.
        return [*recorded, *((f"filter.{name}.required", "true") for name in unlocked)]
    own = own_settings(local)
    locked = set(secret_filters(own)).difference(unlocked)
    # A record from before `unlocked` names its filters itself.
    locked.difference_update(filter_of(key) for key, _ in recorded)
    private = {(key, without_credentials(value)): value for key, value in own}
    return [
        *(pair for pair in own if not is_of_remotes(pair[0]) and filter_of(pair[0]) not in locked),
        *((k, private.get((k, v), v)) for k, v in recorded if is_of_remotes(k)),
    ]
