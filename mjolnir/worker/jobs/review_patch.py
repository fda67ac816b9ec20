"""Read one page of the changes under review.

Request: {checkout, changes: [{repository, base, head}], offset, limit: both in bytes}
Result: {text, next: the offset of the next page, or null}
"""

from __future__ import annotations

import codecs
from collections.abc import Iterator

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    offset, limit = job.request["offset"], job.request["limit"]
    page, skip = b"", offset
    for chunk in _patches(job.request):
        page += chunk[skip:]
        skip = max(0, skip - len(chunk))
        if len(page) > limit:
            # This stops short of a character that the limit cuts.
            text, used = codecs.utf_8_decode(page[:limit], "replace", False)
            return {"text": text, "next": offset + used}
    return {"text": page.decode(errors="replace"), "next": None}


def _patches(request: Json) -> Iterator[bytes]:
    for change in request["changes"]:
        git = Git.at(repository_of(request["checkout"], change["repository"])["path"])
        yield f"# Repository {change['repository']}\n".encode()
        options = ("--patch", "--stat=200", "--find-renames", "--ignore-submodules=none")
        yield from git.stream(
            "-c", "core.quotePath=false", "diff-tree", *options, change["base"], change["head"]
        )
