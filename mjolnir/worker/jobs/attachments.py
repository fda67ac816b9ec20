"""Jobs that put a session's attachments in its worker's directory, where its agent reads them."""

from __future__ import annotations

import os

from mjolnir.protocol import Json
from mjolnir.system.directories import scratch, sync
from mjolnir.system.paths import Tree
from mjolnir.system.worker_directory import attachment_file
from mjolnir.worker.jobs.job import Job


def run_attachments_lacking(job: Job) -> Json:
    """Request: {directory, attachments}. Result: {ids: of those that are not there}"""
    directory, wanted = job.request["directory"], job.request["attachments"]
    paths = {each["id"]: attachment_file(directory, each["id"], each["name"]) for each in wanted}
    return {"ids": [key for key, path in paths.items() if not os.path.isfile(path)]}


def run_attachments_put(job: Job) -> Json:
    """Each appears whole, and is on disk before the result.

    Request: {directory, attachments}
    Data in: their contents in order. No piece holds parts of two.
    Result: {}
    """
    directory, pieces = job.request["directory"], job.read()
    os.makedirs(directory, mode=0o700, exist_ok=True)
    for each in job.request["attachments"]:
        path = Tree(directory).make_parents(attachment_file("", each["id"], each["name"]))
        with scratch(os.path.join(directory, "attachment")) as staging:
            with open(os.path.join(staging, "file"), "wb") as file:
                while file.tell() < each["bytes"]:
                    file.write(next(pieces))
            sync(file.name)
            os.replace(file.name, path)
        sync(os.path.dirname(path))
    return {}
