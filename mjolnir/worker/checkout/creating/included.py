"""Copying the ignored files that a source's `.worktreeinclude` selects."""

from __future__ import annotations

import os
from functools import lru_cache
from tempfile import NamedTemporaryFile

from mjolnir.system.paths import Tree, is_work_path, named, parents, read_bytes
from mjolnir.system.small_files import text_of
from mjolnir.worker.checkout.checkpoints.ignored_files import keep_ignored
from mjolnir.worker.checkout.creating.links import fill_stray_links
from mjolnir.worker.checkout.git import Git

INCLUDE_FILE = ".worktreeinclude"

_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def copy_included(source: Git, clone: Git, notices: list[str]) -> None:
    """A file is copied if it matches, as in a `.gitignore`, and the source ignores it."""
    rules = os.path.join(source.path, INCLUDE_FILE)
    if not os.path.isfile(rules):
        return
    try:
        text = text_of(read_bytes(rules), INCLUDE_FILE)
    except ValueError as error:
        notices.append(f"{error}. Nothing that it names was copied.")
        return

    @lru_cache(None)
    def is_installed(directory: str) -> bool:
        marks = (os.path.join(source.path, directory, mark) for mark in _ENVIRONMENT_MARKS)
        return os.path.basename(directory) == "node_modules" or any(map(os.path.exists, marks))

    selected, left_out = [], set()
    for path in _matching(source, text):
        if installed := next(filter(is_installed, (*parents(path), path)), None):
            left_out.add(installed)
        elif is_work_path(path):
            selected.append(path)
    theirs, ours = Tree(source.path), Tree(clone.path)
    copied = [path for path in source.ignored(selected) if ours.status(path) is None]
    for path in copied:
        ours.copy(path, theirs)
    _mend_links(source, clone, copied, notices)
    keep_ignored(clone, copied)
    if left_out:
        notices.append(
            f"{INCLUDE_FILE} copies nothing from {named(left_out)}, since installed packages hold "
            "the paths of your own checkout. Install them in `setup`."
        )


def _mend_links(source: Git, clone: Git, copied: list[str], notices: list[str]) -> None:
    """The rules need no trust, so they reach nothing outside the repository."""
    if stray := fill_stray_links(source.path, clone.path, copied, within=source.path):
        for path in stray:
            os.unlink(os.path.join(clone.path, path))
        notices.append(
            f"{INCLUDE_FILE} left out links that lead to no file in the repository: "
            f"{named(stray)}. Name them in your configuration's `copy`."
        )


def _matching(source: Git, rules: str) -> list[str]:
    with NamedTemporaryFile(prefix="mj-", buffering=0) as file:
        file.write(rules.encode())
        return source.records(
            "ls-files", "-z", "--others", "--ignored", "--exclude-from", file.name
        )
