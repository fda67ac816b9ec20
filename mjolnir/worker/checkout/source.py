"""Reading a user's own repository, without ever writing to it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence

from mjolnir.worker.checkout.git import Git, GitError, without_credentials
from mjolnir.worker.checkout.layout import Inspection
from mjolnir.worker.checkout.paths import append
from mjolnir.worker.wire import WireError

ORIGIN = "remote.origin.url"

# Taken from any scope, because `includeIf` can choose them by the repository's path.
_IDENTITY = ("user.name", "user.email")
_CARRIED = re.compile(
    r"core\.(autocrlf|eol|sshcommand)|filter\..+|remote\.pushdefault|remote\..+\.(push)?url"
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


def inspect(path: str) -> Inspection:
    directory = existing_directory(path)
    top = top_level(directory)
    if top is None:
        return Inspection(directory=directory, repository=None, dirty=False, origin=None)
    git = Git.at(top)
    origin = dict(settings(git)).get(ORIGIN)
    return Inspection(
        directory=directory,
        repository=top,
        dirty=seems_dirty(git),
        origin=origin and without_credentials(origin),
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


def settings(git: Git) -> list[tuple[str, str]]:
    """The configuration that a clone needs in order to commit and push as its source does."""
    records = git.records("config", "--list", "--show-scope", "-z")
    found = {}
    for scope, setting in zip(records[::2], records[1::2]):
        key, has_value, value = setting.partition("\n")
        if key in _IDENTITY or (scope in ("local", "worktree") and _CARRIED.fullmatch(key)):
            if key.startswith("remote.") and value.startswith(("./", "../")):
                value = os.path.normpath(os.path.join(git.path, value))
            # A remote is fetched from its first URL. Elsewhere the last value wins.
            if not (key.endswith(".url") and key in found):
                found[key] = value if has_value else "true"
    return list(found.items())


def public(config: Iterable[Sequence[str]]) -> list[list[str]]:
    return [[key, without_credentials(value)] for key, value in config]


def with_credentials(config: Iterable[Sequence[str]], source: str) -> list[Sequence[str]]:
    """The record holds no credentials, but a source that is still here may."""
    try:
        local = local_repository(source)
        current = settings(local) if local else []
    except WireError:
        current = []
    private = {(key, without_credentials(value)): value for key, value in current}
    return [(key, private.get((key, value), value)) for key, value in config]


def configure(git: Git, config: Iterable[Sequence[str]]) -> None:
    """Add settings to a repository of ours. `git config` would show each one in `ps`."""
    pairs = [(key, value) for key, value in config]
    keys = dict(pairs)
    for key in keys:
        remote = re.fullmatch(r"remote\.(.+)\.url", key)
        if remote and f"remote.{remote[1]}.fetch" not in keys:
            pairs.append((f"remote.{remote[1]}.fetch", f"+refs/heads/*:refs/remotes/{remote[1]}/*"))
    text = ""
    for key, value in pairs:
        section, *subsection, name = key.split(".")
        header = f"{section} {_quoted('.'.join(subsection))}" if subsection else section
        text += f"[{header}]\n\t{name} = {_quoted(value)}\n"
    append(git.file("config"), os.fsencode(text))


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
