"""On the target: write what `read_files` or `read_home` read.

Request: {root, files, replace?: whether to overwrite those that are there}
Result: {}
"""

from mjolnir.worker.job import Job
from mjolnir.worker.small_files import write_files
from mjolnir.worker.wire import Json


def run(job: Job) -> Json:
    write_files(job.request["root"], job.request["files"], job.request.get("replace", False))
    return {}
