"""Merging the base branch into a session's checkout, whose uncommitted work stays uncommitted."""

from __future__ import annotations

from mjolnir.protocol import Json
from mjolnir.protocol.checkouts import SYNCED
from mjolnir.protocol.frames import WireError
from mjolnir.worker.checkout.changes.transaction import transaction
from mjolnir.worker.checkout.changes.trial_repository import unmerged_paths
from mjolnir.worker.checkout.changes.working_files import WorkingFiles, staged_index
from mjolnir.worker.checkout.checkpoints.git_state import is_unfinished
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.landing.merging import (
    EarlierLanding,
    marked_paths,
    merge_base,
    merge_with_markers,
    trial_of,
    with_identity,
)
from mjolnir.worker.checkout.records import write_basis


def sync(git: Git, branch: str, tip: str, landed: EarlierLanding | None) -> Json:
    """Where the two conflict, HEAD gets the branch's side, and the working file gets both.

    So no merge is left in progress, and the agent has only to edit files.
    """
    if is_unfinished(git) or unmerged_paths(git):
        raise WireError("refused", "the session has a merge or rebase in progress")
    git.set_refs({SYNCED: tip})
    head = git.head()
    new = int(git.text("rev-list", "--count", tip, *([f"^{head}"] if head else []), "--"))
    if not new:
        return {"commits": 0, "conflicts": []}
    write_basis(git, [tip])
    base = merge_base(git, head, tip, landed)
    with transaction(git) as change, trial_of(git) as trial:
        working = WorkingFiles(trial, trial.changed_paths(base, tip))
        merged, moved = merge_with_markers(trial, base, working.tree, tip), tip
        if head and not git.is_ancestor(head, tip):
            tree, message = trial.merge_keeping_ours(base, tip, head)[0], f"Merge branch '{branch}'"
            moved = with_identity(trial.as_user).text(
                "commit-tree", "-p", head, "-p", tip, tree, feed=message.encode() + b"\n"
            )
        index, staged = staged_index(trial, change)
        restaged = trial.merge_keeping_ours(head or git.empty_tree(), moved, staged)[0]
        index.run("read-tree", "-m", "-i", staged, restaged)
        git.add_pack(
            trial.git.pack([moved, restaged], [*filter(None, [head]), f"{tip}^{{tree}}", tip])
        )
        working.stage(change, working.tree, merged)
        change.commit(working.staged_paths, [head, moved], working.check_unchanged, "mj sync")
        conflicts = marked_paths(trial.git, tip, merged)
    return {"commits": new, "conflicts": conflicts}
