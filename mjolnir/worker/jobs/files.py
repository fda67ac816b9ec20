"""Jobs that read, write and remove files."""

from __future__ import annotations

import os

from mjolnir.protocol import Json
from mjolnir.protocol.frames import encode
from mjolnir.worker.jobs.job import Job


def run_fetch(job: Job) -> Json:
    """Read a file, a directory or a listing.

    Request: {checkout, path, list?: bool, also_allowed?: [directories beyond the boundary],
              original_cwd?: for a copy of a checkout, where the agent ran; paths are spelled so}
    Data out, at most 16 MiB: the file's bytes, a ZIP of the directory, or a listing as JSON.
    Result: {kind: file|zip|listing, path: where it resolved, bytes}
    Errors, before any data: `invalid` for an empty path; `refused` for one that is missing,
    too large, or outside the boundary and the temporary directory.
    """
    from mjolnir.worker.checkout.files import fetch

    request = job.request
    listing, also_allowed = bool(request.get("list")), request.get("also_allowed") or []
    checkout, original_cwd = request["checkout"], request.get("original_cwd")
    return fetch(checkout, request["path"], listing, also_allowed, job.write, original_cwd)


def run_find_files(job: Job) -> Json:
    """List the files below a directory whose paths best match some text.

    Request: {checkout, path, search, original_cwd?}
    Data out and result: as for a listing from `fetch`, with each name relative to `path`.
    """
    from mjolnir.worker.checkout.files import find_files

    request = job.request
    listing = find_files(request["checkout"], request["path"], request["search"])
    shown = request.get("original_cwd") or request["checkout"]["cwd"]
    path = os.path.normpath(os.path.join(shown, request["path"]))
    size = job.write(encode({"path": path, "entries": listing}))
    return {"kind": "listing", "path": path, "bytes": size}


def run_put(job: Job) -> Json:
    """Write one file, atomically.

    Request: {checkout, path, bytes: how many will follow, overwrite?: bool}
    Data in: the content, at most 16 MiB.
    Result: {path, bytes}
    Errors: `invalid` for an empty or absolute path; `refused` for one past the boundary, through a
    link, or taken; `failed` if another number of bytes arrives.
    """
    from mjolnir.worker.checkout.files import put

    request = job.request
    overwrite = bool(request.get("overwrite"))
    return put(request["checkout"], request["path"], request["bytes"], overwrite, job.read())


def run_read_files(job: Job) -> Json:
    """On the daemon's host: read the ignored files that a checkout elsewhere is to have.

    Request: {root, patterns: [globs relative to it]}
    Result: {files}, for `write_files`. A root that is a URL, or has gone, has none.
    """
    from mjolnir.system.paths import find, is_work_path
    from mjolnir.system.small_files import read_files

    root, patterns = job.request["root"], job.request["patterns"]
    patterns = [*patterns, *(f"{pattern}/**" for pattern in patterns)]
    names = filter(is_work_path, find(root, patterns)) if os.path.isdir(root) else ()
    return {"files": read_files({name: os.path.join(root, name) for name in names})}


def run_write_files(job: Job) -> Json:
    """On the target: write what `read_files` or `read_home` read.

    Request: {root, files, replace?: whether to overwrite those that are there}
    Result: {}
    """
    from mjolnir.system.small_files import write_files

    write_files(job.request["root"], job.request["files"], job.request.get("replace", False))
    return {}


def run_remove(job: Job) -> Json:
    """Remove a directory that we made, and what a killed `prepare` or `restore` left beside it.

    Request: {directory}
    Result: {}, also if it was gone already. No link is followed.
    """
    from mjolnir.system.directories import remove

    remove(job.request["directory"])
    return {}
