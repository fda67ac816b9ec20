"""Find where each repository of a checkout keeps its refs, as Git's `includeIf` compares it.

Request: {checkout}
Result: {directories}
"""

import os

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    return {"directories": [_of(each["path"]) for each in job.request["checkout"]["repositories"]]}


def _of(path: str) -> str:
    """A damaged repository must not keep the agent that could mend it from starting."""
    directory = os.path.join(path, ".git")
    if os.path.isfile(directory):
        found = Git.at(path).attempt("rev-parse", "--git-common-dir").stdout
        directory = os.path.join(path, os.fsdecode(found).removesuffix("\n") or ".git")
    return os.path.realpath(directory)
