"""The person's Git hooks, and the other files in `.git` that their settings rely on."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable

from mjolnir.system.paths import Tree, append, find, is_work_path, read_bytes
from mjolnir.worker.checkout.checkpoints.ignored_files import keep_ignored
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.settings import HOOKS_PATH, no_repository

# In the source, so that the hook runs none of the session's code, yet can read its commits.
_RUN_IN_SOURCE = b"""#!/bin/sh
export GIT_ALTERNATE_OBJECT_DIRECTORIES="$MJ_OBJECTS"
unset GIT_DIR GIT_CONFIG_PARAMETERS
cd "$MJ_SOURCE" && exec "$MJ_HOOK" "$@"
"""


def copy_filter_files(source: Git, clone: Git, unlocked: Iterable[str]) -> None:
    """Its private attributes, and keys: `.git/git-crypt` serves the filter `git-crypt-team` too."""
    if attributes := read_bytes(source.file("info/attributes")):
        append(clone.file("info/attributes"), attributes)
    directory = source.text("rev-parse", "--absolute-git-dir")
    for name in os.listdir(directory):
        path = os.path.join(directory, name)
        if os.path.isdir(path) and any(f"{each}-".startswith(f"{name}-") for each in unlocked):
            shutil.copytree(path, clone.file(name), dirs_exist_ok=True)


def copy_hooks(source: Git, clone: Git) -> None:
    """Those in `.git/hooks`, and those that a tool such as Husky keeps out of the history."""
    theirs = os.path.join(source.path, source.text("rev-parse", "--git-common-dir"), "hooks")
    original, copy = Tree(theirs), Tree(os.path.join(clone.path, ".git/hooks"))
    for path in find(theirs, ["**"]):
        if path.endswith(".sample"):
            continue
        if copy.status(path):
            os.unlink(copy.make_parents(path))
        copy.copy(path, original)
        # A relative link to something that the clone lacks.
        if not os.path.exists(copy.make_parents(path)) and copy.status(path):
            os.unlink(copy.make_parents(path))
            os.symlink(os.path.realpath(os.path.join(theirs, path)), copy.make_parents(path))
    directory = os.path.normpath(source.with_hooks(None).ask("config", "--path", HOOKS_PATH) or ".")
    if is_work_path(directory) and os.path.isdir(os.path.join(source.path, directory)):
        listed = source.records("--literal-pathspecs", "ls-files", "-zo", "--", directory)
        files = Tree(clone.path)
        missing = [path for path in listed if files.status(path.rstrip("/")) is None]
        for path in missing:
            files.copy(path, Tree(source.path))
        keep_ignored(clone, missing)


def persons_hooks(source: Git | None) -> str:
    """Their directory, which is in no session's checkout. With no source, only a global one."""
    git = source or no_repository()
    chosen = git.with_hooks(None).ask("config", "--path", HOOKS_PATH)
    if source is None:
        return chosen if chosen and os.path.isabs(chosen) else os.devnull
    usual = os.path.join(source.text("rev-parse", "--git-common-dir"), "hooks")
    return os.path.join(source.path, chosen or usual)


def with_persons_pre_push(git: Git, source: Git | None) -> Git:
    """For a throwaway bare repository, which has no files for a hook to look at."""
    hook = os.path.join(persons_hooks(source), "pre-push")
    if source is None or not os.access(hook, os.X_OK):
        return git.with_hooks(os.path.dirname(hook))
    Tree(git.path).write("hooks/pre-push", [_RUN_IN_SOURCE], 0o700)
    objects = git.file("objects").replace("\\", "\\\\").replace('"', '\\"')
    return git.with_hooks(os.path.join(git.path, "hooks")).using(
        MJ_HOOK=hook, MJ_SOURCE=source.path, MJ_OBJECTS=f'"{objects}"'
    )
