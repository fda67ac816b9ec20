"""Read the regular files in sub-agents' report directories.

Request: {directory}
Data out: a tar.
Result: {files: how many, not counting those that hide the rest from Git}
Errors: `refused`, if they hold more than 64 MiB.
"""

import os
import stat
import tarfile
from typing import IO, cast

from mjolnir.protocol.frames import Json, WireError
from mjolnir.system.paths import find, is_work_path
from mjolnir.worker.job import Job

MAX_BYTES = 64 * 2**20


def run(job: Job) -> Json:
    root = job.request["directory"]
    if os.path.islink(root) or not os.path.isdir(root):
        return {"files": 0}
    found = {name: os.lstat(os.path.join(root, name)) for name in find(root, ["**"])}
    sizes = {
        name: status.st_size
        for name, status in found.items()
        if stat.S_ISREG(status.st_mode) and is_work_path(name)
    }
    if sum(sizes.values()) > MAX_BYTES:
        raise WireError("refused", f"{root} holds more than {MAX_BYTES >> 20} MiB; remove some")
    with tarfile.open(fileobj=cast(IO[bytes], job), mode="w|") as archive:
        for name, size in sizes.items():
            member = tarfile.TarInfo(name)
            member.size = size
            with open(os.path.join(root, name), "rb") as file:
                archive.addfile(member, file)
    return {"files": sum(os.path.basename(name) != ".gitignore" for name in sizes)}
