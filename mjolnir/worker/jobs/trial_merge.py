"""On the daemon's host: find which of a project's sessions conflict. No checkout is touched.

Request: {directory: a repository of this job's own, checkout: any one's, is_local: whether the
    project's repository is on this machine, packs: [paths of packs to add], sessions:
    [`TrialEntry`; for a local project `branch` is as `base_find` prefers it, and `tip` is absent]}
Result: {conflicts: {id: [{with: a session's id or the branch, paths}]}}
"""

from __future__ import annotations

import os
from functools import cache

from mjolnir.protocol import Json
from mjolnir.system.directories import remove_tree
from mjolnir.system.paths import append, read_bytes, read_chunks
from mjolnir.worker.checkout.changes.trial_repository import TrialRepository
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.landing.base_repository import BaseRepository
from mjolnir.worker.checkout.landing.trials import TrialMerges
from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.jobs.job import Job


def run_trial_merge(job: Job) -> Json:
    request, directory = job.request, job.request["directory"]
    repository, entries = repository_of(request["checkout"]), request["sessions"]
    base = BaseRepository(repository, "") if request["is_local"] else None
    is_new = not os.path.exists(directory)
    git = Git.create(directory, "sha256" if len(entries[0]["tree"]) > 40 else "sha1", bare=True)
    remove_tree(f"{directory}/objects/info/alternates")
    trial = TrialRepository(git, base.git if base else git)
    if base:
        if is_new and (shallow := read_bytes(base.git.file("shallow"))):
            append(f"{directory}/shallow", shallow)
        chosen = cache(lambda preferred: base.base_branch(None, preferred))
        tip = cache(base.tip)
        for each in entries:
            each["branch"] = chosen(each["branch"])
            each["tip"] = tip(each["branch"])
    for path in request["packs"]:
        git.add_pack(read_chunks(path))
    return {"conflicts": TrialMerges(trial, directory).conflicts(entries)}
