"""Jobs that save and restore sub-agents' reports."""

from __future__ import annotations

import io
import os
import stat
import tarfile
from typing import IO, cast

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import Tree, find, is_work_path
from mjolnir.worker.jobs.job import Job

MAX_BYTES = 64 * 2**20


def run_reports_pack(job: Job) -> Json:
    """Read the regular files in sub-agents' report directories.

    Request: {directory}
    Data out: a tar.
    Result: {files: how many, not counting those that hide the rest from Git}
    Errors: `refused`, if they hold more than 64 MiB.
    """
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


def run_reports_unpack(job: Job) -> Json:
    """Put back what `reports_pack` read, unless the directory is there already.

    Request: {directory}
    Data in: the tar, which is not trusted.
    Result: {}
    """
    from mjolnir.system.directories import scratch

    root, packed = job.request["directory"], io.BytesIO(b"".join(job.read()))
    if os.path.lexists(root):
        return {}
    try:
        with scratch(root) as staging, tarfile.open(fileobj=packed, mode="r:") as archive:
            tree = Tree(staging)
            for member in archive:
                is_plain = member.isreg() and not member.issparse() and is_work_path(member.name)
                if is_plain and (content := archive.extractfile(member)):
                    tree.write(f"reports/{member.name}", [content.read()])
            os.rename(tree.directory("reports"), root)
    except tarfile.TarError as error:
        raise WireError("failed", f"the saved reports are damaged: {error}") from error
    return {}
