"""Merge an edit into a text that has changed meanwhile. Each text is whole lines.

Request: {base, stored, edited}
Result: {text, has_loser: whether part of the edit gave way to what was stored}
"""

from __future__ import annotations

import re
from pathlib import Path

from mjolnir.protocol import Json
from mjolnir.system.directories import scratch, temporary_scratch
from mjolnir.worker.checkout.git import Git, GitError
from mjolnir.worker.jobs.job import Job

_SIDES = ("stored", "base", "edited")
# Git's exit status counts the conflicts, up to this.
_MOST_CONFLICTS = 127
# Every line is indented for Git, so that none can pass for one of these markers.
_LINES = r"((?: .*\n)*)"
_CONFLICT = re.compile(rf"^<{{7}}.*\n{_LINES}\|{{7}}.*\n{_LINES}={{7}}.*\n{_LINES}>{{7}}.*\n", re.M)


def run_merge_texts(job: Job) -> Json:
    with scratch(temporary_scratch()) as directory:
        for side in _SIDES:
            indented = re.sub(r"(?m)^(?=.*\n)", " ", job.request[side])
            Path(directory, side).write_bytes(indented.encode())
        ended = Git(directory).attempt("merge-file", "--stdout", "--diff3", *_SIDES)
    if not 0 <= ended.returncode <= _MOST_CONFLICTS:
        raise GitError("merge-file", ended.returncode, ended.stderr)
    losers = []

    def settled(conflict: re.Match[str]) -> str:
        stored, base, edited = conflict.groups()
        if base:
            losers.append(edited)
            return stored
        # Both only added lines at one place, as at the end of a list, so both can stay.
        return stored if f"\n{edited}" in f"\n{stored}" else stored + edited

    text = re.sub(r"(?m)^ ", "", _CONFLICT.sub(settled, ended.stdout.decode()))
    return {"text": text, "has_loser": bool(losers)}
