"""Jobs that make a checkout, or describe one."""

from __future__ import annotations

import os
from typing import IO, cast

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.jobs.job import Job

_MOST_COMMITS = 500
_MOST_FILES = 2000


def run_inspect(job: Job) -> Json:
    """Look at a directory, writing nothing.

    Request: {directory, names?: files to read at the top, as `read_project` does}
    Result: {directory: its real path, repository: its Git top level or null, dirty, origin, files}
    Errors: `invalid` if it is missing or not a directory; `refused` if Git cannot read it.
    """
    from mjolnir.worker.checkout.creating.project_files import SourceFiles
    from mjolnir.worker.checkout.creating.source import inspect

    found = inspect(job.request["directory"])
    files = SourceFiles(found["repository"] or found["directory"])
    return {**found, "files": files.read(job.request.get("names", ()))}


def run_read_project(job: Job) -> Json:
    """Read small files of a source repository: its working files, or else its default branch.

    Request: {source: a path or a URL, names, mirrors}
    Result: {files: those that exist, as `small_files` describes them}
    """
    from mjolnir.worker.checkout.creating.project_files import SourceFiles

    request = job.request
    return {"files": SourceFiles(request["source"], request["mirrors"]).read(request["names"])}


def run_pack_build(job: Job) -> Json:
    """Pack what is needed to build an image from a source repository.

    Request: {source, mirrors, context: a directory in it, dockerfile: the text}
    Data out: a tar of `Dockerfile` and `context`.
    """
    from mjolnir.worker.checkout.creating.project_files import SourceFiles

    request = job.request
    files = SourceFiles(request["source"], request["mirrors"])
    files.pack(request["context"], request["dockerfile"], cast(IO[bytes], job))
    return {}


def run_branches(job: Job) -> Json:
    """List the branches of the repository that holds a directory.

    Request: {directory}
    Result: {current: null if it is on none, branches}
    Errors: `invalid` if the directory is missing, or is in no repository.
    """
    from mjolnir.worker.checkout.creating.source import existing_directory, repository_at

    directory = job.request["directory"]
    if (git := repository_at(existing_directory(directory))) is None:
        raise WireError("invalid", f"{directory} is not in a Git repository")
    names = git.refs("refs/heads")
    branches = [each.removeprefix("refs/heads/") for each in names]
    return {"current": git.branch(), "branches": branches}


def run_prepare(job: Job) -> Json:
    """Make a session's checkout. `root` appears whole or not at all.

    Request (`RepositorySelection`; an absent field is null, false or empty):
        root              a new directory, for the checkout alone
        repositories      [{id, source: absolute path or URL, destination, primary}]
        subdirectory      where in the primary repository the agent runs
        at, branch, base, no_later_history     the primary repository's starting point
        start_from, new_branch                 or else any revision, and a branch to make there
        start_at_base     true for a project directory, false for a bundle: without `at`, the
                          checkout starts at `base`, which is resolved in the source
        dirty             bring the uncommitted changes of local sources
        copy              ignored files, directories or globs to copy from a local primary source
        in_place          a directory to use as it is; only `base` and `branch` then matter
    Result: {checkout: `layout.Checkout`, notices: [sentence]}. One notice says when a source has
    uncommitted changes that were left behind.

    A repeat gives the same result. It is `refused` if the selection or the checkout has changed.
    """
    from mjolnir.worker.checkout.creating.prepare import prepare
    from mjolnir.worker.checkout.layout import RepositorySelection

    return dict(prepare(cast(RepositorySelection, job.request), job.progress))


def run_diff(job: Job) -> Json:
    """Write a patch of committed, uncommitted and untracked work.

    Request: {checkout, base?: a revision, repository?: the id of the only one to compare,
              own_work?: true to leave out what the session has taken in from its base branch}
    Data out: the patch. A bundle's other repositories follow the primary one, as `../other/file`.
    Result: {base, head, head_descends_from_base}, of the primary or the named repository.
    Errors, before any data: `refused` for an unknown base, or a directory without Git.
    """
    from mjolnir.worker.checkout.changes.diff import write_diff

    request = job.request
    base, repository = request.get("base"), request.get("repository")
    return dict(
        write_diff(request["checkout"], base, repository, bool(request.get("own_work")), job.write)
    )


def run_references(job: Job) -> Json:
    """Say what a session has done in one repository, in the names that people would use for it.

    Request: {checkout, repository: an id}
    Result: {branch: null on the remote's default one, commits: the newest 500, files: up to 2,000}
    """
    from mjolnir.worker.checkout.changes.own_work import default_branch
    from mjolnir.worker.checkout.layout import repository_of

    repository = repository_of(job.request["checkout"], job.request["repository"])
    git = Git.at(repository["path"])
    branch = git.ask("symbolic-ref", "--quiet", "--short", "HEAD")
    default = default_branch(git)
    commits, files = [], git.changed_paths()
    if head := git.head():
        # Nor is what it merged from the default branch its own.
        known = [f"^{each}" for each in (repository["base"], default) if each]
        own = (f"--max-count={_MOST_COMMITS}", "--no-merges", head, *known, "--")
        commits = git.lines("rev-list", *own)
        files += git.records("log", "--format=", "--name-only", "--no-renames", "-z", *own)
    return {
        "branch": None if default and default.split("/", 3)[-1] == branch else branch,
        "commits": commits,
        "files": list(dict.fromkeys(filter(None, files)))[:_MOST_FILES],
    }


def run_git_directories(job: Job) -> Json:
    """Find where each repository of a checkout keeps its refs, as Git's `includeIf` compares it.

    Request: {checkout}
    Result: {directories}
    """
    return {
        "directories": [
            _git_directory(each["path"]) for each in job.request["checkout"]["repositories"]
        ]
    }


def _git_directory(path: str) -> str:
    """A damaged repository must not keep the agent that could mend it from starting."""
    directory = os.path.join(path, ".git")
    if os.path.isfile(directory):
        found = Git.at(path).attempt("rev-parse", "--git-common-dir").stdout
        directory = os.path.join(path, os.fsdecode(found).removesuffix("\n") or ".git")
    return os.path.realpath(directory)
