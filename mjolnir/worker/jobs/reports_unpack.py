"""Put back what `reports_pack` read, unless the directory is there already.

Request: {directory}
Data in: the tar, which is not trusted.
Result: {}
"""

import io
import os
import tarfile

from mjolnir.protocol.frames import Json, WireError
from mjolnir.system.directories import scratch
from mjolnir.system.paths import Tree, is_work_path
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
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
