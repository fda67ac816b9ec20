"""On the target: write what `read_files` or `read_home` read.

Request: {root, files, replace?: whether to overwrite those that are there}
Result: {}
"""

from mjolnir.protocol.frames import Json
from mjolnir.system.small_files import write_files
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    write_files(job.request["root"], job.request["files"], job.request.get("replace", False))
    return {}
