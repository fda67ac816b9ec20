"""On the daemon's machine: read the ignored files that a checkout elsewhere is to have.

Request: {root, patterns: [globs relative to it]}
Result: {files}, for `write_files`. A root that is a URL, or has gone, has none.
"""

import os

from mjolnir.protocol.frames import Json
from mjolnir.system.paths import find, is_work_path
from mjolnir.system.small_files import read_files
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    root, patterns = job.request["root"], job.request["patterns"]
    patterns = [*patterns, *(f"{pattern}/**" for pattern in patterns)]
    names = filter(is_work_path, find(root, patterns)) if os.path.isdir(root) else ()
    return {"files": read_files({name: os.path.join(root, name) for name in names})}
