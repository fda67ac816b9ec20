"""Putting a session's work on the tip of its base branch, as commits that are yet to be checked."""

from __future__ import annotations

import os

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.worker.checkout.changes.trial_repository import TrialRepository
from mjolnir.worker.checkout.landing.merging import EarlierLanding, merge_base, with_identity


def build_candidate(
    trial: TrialRepository,
    tip: str | None,
    work: str,
    landed: EarlierLanding | None,
    message: str,
    squash: bool,
) -> Json:
    """Gives `candidate`, which is the tip if that has the work already, or else `conflicts`."""
    git, empty = trial.git, trial.git.empty_tree()
    base = merge_base(git, work, tip, landed)
    tree, conflicts = trial.merge_keeping_ours(base, tip or empty, work)
    if conflicts:
        return {"conflicts": sorted(set(conflicts))}
    if not trial.changed_paths(tip or empty, tree):
        return {"candidate": tip}
    trial.as_user = with_identity(trial.as_user)
    known = [f"^{each}" for each in (tip, base) if each and each != empty]
    commits = git.lines("rev-list", "--reverse", "--topo-order", "--no-merges", work, *known, "--")
    if not squash or len(commits) == 1:
        replayed = _replayed(trial, commits, tip)
        if replayed and not trial.changed_paths(replayed, tree):
            return {"candidate": replayed}
    # A conflict that was settled in a merge would come up again in each commit, so they become one.
    subjects = git.lines("show", "--no-patch", "--format=- %s", *commits[:100]) if commits else []
    text = "\n\n".join(filter(None, [message, "\n".join(subjects)])) + "\n"
    parent = ("-p", tip) if tip else ()
    command = ("commit-tree", *trial.signing, *parent, tree)
    return {"candidate": trial.as_user.text(*command, feed=os.fsencode(text))}


def _replayed(trial: TrialRepository, commits: list[str], tip: str | None) -> str | None:
    try:
        for commit in commits:
            tip = trial.replay(commit, tip)
    except WireError as error:
        if error.code != "refused":
            raise
        return None
    return tip
