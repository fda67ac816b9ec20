"""Read a file, a directory or a listing.

Request: {checkout, path, list?: bool, also_allowed?: [directories beyond the boundary]}
Data out, at most 16 MiB: the file's bytes, a ZIP of the directory, or a listing in the API's JSON.
Result: {kind: file|zip|listing, path: where it resolved, bytes}
Errors, before any data: `invalid` for an empty path; `refused` for one that is missing, too large,
or outside the boundary and the temporary directory.
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.files import fetch
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    request = job.request
    listing, also_allowed = bool(request.get("list")), request.get("also_allowed") or []
    return fetch(request["checkout"], request["path"], listing, also_allowed, job.write)
