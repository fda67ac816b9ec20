"""Write one file, atomically.

Request: {checkout, path, bytes: how many will follow, overwrite?: bool}
Data in: the content, at most 16 MiB.
Result: {path, bytes}
Errors: `invalid` for an empty or absolute path; `refused` for one past the boundary, through a
link, or taken; `failed` if another number of bytes arrives.
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.files import put
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    request = job.request
    overwrite = bool(request.get("overwrite"))
    return put(request["checkout"], request["path"], request["bytes"], overwrite, job.read())
