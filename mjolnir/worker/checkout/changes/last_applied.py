"""What was last applied from a session to a directory, so that the next apply brings only the rest.

It is a file beside the session's checkpoints: a line of JSON, then a pack of what the line names.
"""

from __future__ import annotations

import hashlib
import json
import os
from itertools import chain
from typing import NamedTuple

from mjolnir.system.directories import remove_tree, sync
from mjolnir.system.paths import CHUNK_BYTES, Tree
from mjolnir.worker.checkout.changes.trial_repository import TrialRepository
from mjolnir.worker.checkout.checkpoints.manifest import RepositoryState
from mjolnir.worker.checkout.creating.uncommitted import OWN_IDENTITY
from mjolnir.worker.checkout.git import Git


class LastApplied(NamedTuple):
    base: str  # A tree of what the work stood on.
    work: str  # A tree of the session's files.
    head: str | None  # The user's, afterwards.


class AppliedRecord:
    def __init__(self, directory: str, user: Git, state: RepositoryState) -> None:
        name = hashlib.sha256(os.fsencode(f"{user.path}\0{state['path']}")).hexdigest()[:32]
        self._path = os.path.join(directory, f"applied-{name}")
        self._state = state

    def read(self, trial: TrialRepository) -> LastApplied | None:
        """None too if the user has since gone to another line of history."""
        if not os.path.exists(self._path):
            return None
        with open(self._path, "rb") as file:
            applied = LastApplied(*json.loads(file.readline()))
            trial.git.add_pack(iter(lambda: file.read(CHUNK_BYTES), b""))
        head = trial.as_user.head()
        if applied.head is None or head is None:
            return applied
        is_known = trial.as_user.commit(applied.head)
        return applied if is_known and trial.as_user.is_ancestor(applied.head, head) else None

    def stage(self, trial: TrialRepository, applied: LastApplied) -> None:
        """The pack leaves out what the project store holds, which Git can tell only of commits."""
        git, state = trial.git.using(**OWN_IDENTITY), self._state
        parent = ("-p", state["head"]) if state["head"] else ()
        commits = [git.text("commit-tree", "--no-gpg-sign", *parent, tree) for tree in applied[:2]]
        content = chain([json.dumps(applied).encode() + b"\n"], git.pack(commits, state["basis"]))
        directory, name = os.path.split(staged := f"{self._path}.new")
        remove_tree(staged)
        Tree(directory).write(name, content, 0o600)
        sync(staged)

    def publish(self) -> None:
        os.replace(f"{self._path}.new", self._path)
