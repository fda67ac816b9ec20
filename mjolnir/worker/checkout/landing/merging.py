"""Merging a session's work with its base branch, and writing out what conflicts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypedDict

from mjolnir.system.directories import scratch, temporary_scratch
from mjolnir.system.paths import append, read_bytes
from mjolnir.worker.checkout.changes.conflicts import files_in, with_markers
from mjolnir.worker.checkout.changes.trial_repository import TrialRepository
from mjolnir.worker.checkout.checkpoints import git_index
from mjolnir.worker.checkout.checkpoints.git_index import IndexEntry
from mjolnir.worker.checkout.creating.uncommitted import OWN_IDENTITY
from mjolnir.worker.checkout.git import Git

_LABELS = ("this session", "before", "the base branch")
_MARKER = f"^(<<<<<<< {_LABELS[0]}|>>>>>>> {_LABELS[2]})"
_EXPLANATION = """<<<<<<< this session
{ours}
=======
{theirs}
>>>>>>> the base branch
This conflict cannot be shown as text. Settle it, and then delete this file.
"""


class EarlierLanding(TypedDict):
    work: str  # The session's HEAD at the time.
    commit: str  # What that became on the branch.


@contextmanager
def trial_of(git: Git) -> Iterator[TrialRepository]:
    with scratch(temporary_scratch()) as directory:
        trial = Git.create(directory, git.object_format(), bare=True)
        if shallow := read_bytes(git.file("shallow")):
            append(f"{directory}/shallow", shallow)
        yield TrialRepository(trial, git)


def with_identity(git: Git) -> Git:
    """A machine where Git has no name for anyone must still be able to commit."""
    is_known = git.attempt("var", "GIT_COMMITTER_IDENT").returncode == 0
    return git if is_known else git.using(**OWN_IDENTITY)


def merge_base(git: Git, head: str | None, tip: str | None, landed: EarlierLanding | None) -> str:
    """Work that landed as other commits counts as shared, though Git's history does not say so."""
    if not (head and tip):
        return git.empty_tree()
    if landed and len(git.present([landed["work"], landed["commit"]])) == 2:
        work, commit = landed["work"], landed["commit"]
        is_on_both = git.is_ancestor(work, head) and git.is_ancestor(commit, tip)
        if is_on_both and not git.is_ancestor(commit, head):
            return work
    return git.ask("merge-base", head, tip) or git.empty_tree()


def merge_with_markers(trial: TrialRepository, base: str, ours: str, theirs: str) -> str:
    """A conflict that has no place for markers gets a file beside it, so that none is missed."""
    tree, paths = trial.merge_keeping_ours(base, ours, theirs)
    if not paths:
        return tree
    sides, entries = [files_in(trial, each) for each in (ours, base, theirs)], []
    for path in sorted(set(paths)):
        mine, old, other = (side.get(path) for side in sides)
        text = with_markers(trial, mine, old, other, _LABELS) if mine and other else None
        if mine is None or text is None:
            mine = IndexEntry(f"{path}.conflict", "0", git_index.REGULAR, "")
            text = _explained(*(side.get(path) for side in sides[::2]))
        blob = trial.git.text("hash-object", "-w", "--stdin", feed=text)
        entries.append(mine._replace(object=blob))
    index = trial.with_index(trial.git, tree)
    git_index.set_entries(index, entries)
    return index.text("write-tree")


def marked_paths(git: Git, base: str, tree: str) -> list[str]:
    """The files that still hold a sync's markers."""
    options = ("-r", "-z", "--name-only", "--no-textconv", "--diff-filter=d", f"-G{_MARKER}")
    return git.records("diff-tree", *options, base, tree, "--")


def _explained(mine: IndexEntry | None, other: IndexEntry | None) -> bytes:
    absent = "It has no ordinary file here: that was deleted, moved or replaced."
    return _EXPLANATION.format(
        ours="Its version is in place." if mine else absent,
        theirs=f"`git show {other.object}` prints its version." if other else absent,
    ).encode()
