"""What an apply does about files that both the user and the session have changed."""

from __future__ import annotations

import base64
import os
from collections.abc import Mapping, Sequence

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import Tree, named
from mjolnir.worker.checkout.changes.trial_repository import TrialRepository, conflict
from mjolnir.worker.checkout.checkpoints import git_index
from mjolnir.worker.checkout.checkpoints.git_index import IndexEntry
from mjolnir.worker.checkout.layout import below

_LABELS = ("your checkout", "before", "the session")
_MARKER = f"<<<<<<< {_LABELS[0]}"
_MOST_CONFLICTS = 127  # `git merge-file` exits with their number, and with more for an error.
_MAX_REPORTED_BYTES = 8 * 2**20


class Conflicts:
    """The conflicts of one apply. `policy` is `refuse`, `mark` or `report`.

    `resolved` has the files that the agent has merged since a report, each with the id of the
    user's version at that time. The session's version is taken if the user's is still that one.
    """

    def __init__(self, policy: str, resolved: Mapping[str, str], notices: list[str]) -> None:
        self._policy = policy
        self._resolved = resolved
        self._notices = notices
        self._reported_bytes = 0
        self.found: list[Json] = []

    @property
    def stop_the_apply(self) -> bool:
        return self._policy == "report" and bool(self.found)

    def merge(self, trial: TrialRepository, top: str, base: str, ours: str, theirs: str) -> str:
        """The merged tree of the repository at `top`."""
        _refuse_leftover_markers(trial, top, base, theirs)
        tree, paths = trial.merge_keeping_ours(base, ours, theirs)
        if not paths:
            return tree
        sides = [files_in(trial, each) for each in (ours, base, theirs)]
        entries, refused = [], []
        for path in sorted(set(paths)):
            name, (mine, old, other) = below(top, path), (side.get(path) for side in sides)
            if mine and other and self._resolved.get(name) == mine.object:
                entries.append(self._replace(trial, name, mine, other))
            elif self._policy == "refuse":
                refused.append(name)
            elif mine and other and (text := with_markers(trial, mine, old, other)) is not None:
                blob = trial.git.text("hash-object", "-w", "--stdin", feed=text)
                changed_mode = old and mine.mode == old.mode
                entries.append((other if changed_mode else mine)._replace(object=blob))
                self.found.append(self._described(name, mine, text))
            else:
                self.found.append({"path": name})
        if refused:
            raise conflict(refused, "your own")
        index = trial.with_index(trial.git, tree)
        git_index.set_entries(index, entries)
        return index.text("write-tree")

    def _replace(
        self, trial: TrialRepository, name: str, mine: IndexEntry, other: IndexEntry
    ) -> IndexEntry:
        """The user's version may be in no commit, so it is left among their objects."""
        content = trial.git.run("cat-file", "blob", mine.object)
        trial.user.run("hash-object", "-w", "--stdin", feed=content)
        self._notices.append(
            f"The agent merged {named([name])}. `git show {mine.object[:12]}` prints it as it was."
        )
        return other

    def _described(self, name: str, mine: IndexEntry, text: bytes) -> Json:
        if self._policy != "report":
            return {"path": name, "yours": mine.object}
        self._reported_bytes += len(text)
        if self._reported_bytes > _MAX_REPORTED_BYTES:
            raise WireError("refused", "the files in conflict hold over 8 MiB; nothing was changed")
        return {"path": name, "yours": mine.object, "marked": base64.b64encode(text).decode()}


def _refuse_leftover_markers(trial: TrialRepository, top: str, base: str, theirs: str) -> None:
    """A merge that was sent to the agent, and that it has not finished, is not work to take."""
    unfinished = [
        below(top, path)
        for path in trial.changed_paths(base, theirs, f"-G^{_MARKER}", "--diff-filter=d")
        if _MARKER in trial.git.text("cat-file", "blob", f"{theirs}:{path}")
    ]
    if unfinished:
        raise WireError(
            "refused",
            f"the session still has conflict markers in {named(unfinished)}; nothing was changed. "
            "Ask its agent to settle them, and apply again",
        )


def files_in(trial: TrialRepository, tree: str) -> dict[str, IndexEntry]:
    modes = (git_index.REGULAR, git_index.EXECUTABLE)
    return {
        each.path: each for each in git_index.tree_entries(trial.git, tree) if each.mode in modes
    }


def with_markers(
    trial: TrialRepository,
    mine: IndexEntry,
    old: IndexEntry | None,
    other: IndexEntry,
    labels: Sequence[str] = _LABELS,
) -> bytes | None:
    """None for a binary file, and for one that a filter stores in another form, as LFS does."""
    said = trial.as_user.records("check-attr", "-z", "filter", "merge", "--", mine.path)
    if said[2] not in ("unspecified", "unset") or said[5] in ("unset", "binary"):
        return None
    files, arguments = Tree(trial.empty_directory("markers")), []
    for label, entry in zip(labels, (mine, old, other)):
        files.write(label, [trial.git.run("cat-file", "blob", entry.object)] if entry else [])
        arguments += ["-L", label, os.path.join(files.root, label)]
    ended = trial.git.attempt("merge-file", "--stdout", *arguments)
    return ended.stdout if 0 <= ended.returncode <= _MOST_CONFLICTS else None
