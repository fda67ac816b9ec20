"""Jobs that find, read and mark the commits under review."""

from __future__ import annotations

import codecs
from collections.abc import Iterator

from mjolnir.protocol import Json
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.jobs.job import Job


def run_review_range(job: Job) -> Json:
    """Find the committed work that is still to be reviewed.

    Request: {checkout}
    Result: {changes: [{repository, path, base, head}]}, without the repositories that have none
    Errors: `refused` while a tracked file has uncommitted changes, or without a repository.
    """
    from mjolnir.worker.checkout.changes.reviewed import unreviewed

    checkout = job.request["checkout"]
    repositories = checkout["repositories"] or [repository_of(checkout)]
    return {"changes": list(filter(None, map(unreviewed, repositories)))}


def run_review_patch(job: Job) -> Json:
    """Read one page of the changes under review.

    Request: {checkout, changes: [{repository, base, head}], offset, limit: both in bytes}
    Result: {text, next: the offset of the next page, or null}
    """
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


def run_review_mark(job: Job) -> Json:
    """Record that commits have been reviewed, which lets them through the pre-push gate.

    Request: {checkout, changes: [{repository, head}]}
    Result: {}
    """
    from mjolnir.worker.checkout.changes.reviewed import mark

    for change in job.request["changes"]:
        repository = repository_of(job.request["checkout"], change["repository"])
        mark(Git.at(repository["path"]), change["head"])
    return {}


def run_review_baseline(job: Job) -> Json:
    """Make later reviews start after a commit.

    Request: {checkout, revision, repository?: an id, else the primary one}
    Result: {commit}
    Errors: `refused` unless it is in HEAD's history, and published or older than the session.
    """
    from mjolnir.worker.checkout.changes.reviewed import set_baseline

    repository = repository_of(job.request["checkout"], job.request.get("repository"))
    return {"commit": set_baseline(repository, job.request["revision"])}
