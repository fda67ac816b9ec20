"""Look at a directory, writing nothing.

Request: {directory}
Result: {directory: its real path, repository: its Git top level or null, dirty, origin}
Errors: `invalid` if it is missing or not a directory; `refused` if Git cannot read its repository.
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.creating.source import inspect
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    return dict(inspect(job.request["directory"]))
