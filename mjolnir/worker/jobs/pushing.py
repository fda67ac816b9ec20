"""Jobs that push a session's commits, or find those that are not pushed."""

from __future__ import annotations

import os
from collections.abc import Iterable

from mjolnir.protocol import Json
from mjolnir.system.directories import scratch, temporary_scratch
from mjolnir.system.paths import Tree
from mjolnir.worker.checkout.changes.pushing import note_pushed, push, push_saved, unpublished_work
from mjolnir.worker.checkout.checkpoints.multipart import Multipart
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
from mjolnir.worker.checkout.layout import CheckoutRepository, repository_of
from mjolnir.worker.jobs.job import Job


def run_push(job: Job) -> Json:
    """Push HEAD as a branch, to `remote.pushDefault` or else `origin`. It never forces.

    Request: {checkout, branch, repository?: an id, else the primary one}
    Result: {branch, remote, head, uncommitted: how many changed files stayed behind}
    Errors: `refused` for a bad name, no remote or no commit; `failed` with Git's words otherwise.
    """
    return push(job.request["checkout"], job.request["branch"], job.request.get("repository"))


def run_push_saved(job: Job) -> Json:
    """Where the project came from: push a checkpoint's HEAD as a branch, for a session elsewhere.

    Request: {checkout, branch}, and on the daemon's own machine {archive: a path, store}
    Data in, when there is no `archive`: the file that `pack_saved` wrote.
    Result: as for `push`
    Errors: as for `push`
    """
    from mjolnir.worker.checkout.checkpoints.archive import open_archive
    from mjolnir.worker.checkout.checkpoints.verify import state_of, unpacked

    request = job.request
    repository = repository_of(request["checkout"], None)
    if not request.get("archive"):
        return _push_received(job, repository)
    with open_archive(request["archive"], job.progress) as archive:
        state = state_of(archive.manifest, repository)
        with unpacked(archive, state, ProjectStore(request["store"])) as git:
            return push_saved(git, archive, state, repository, request["branch"])


def _push_received(job: Job, repository: CheckoutRepository) -> Json:
    from mjolnir.worker.checkout.checkpoints.archive import open_archive
    from mjolnir.worker.checkout.checkpoints.verify import state_of

    data = job.read()
    multipart = Multipart(data)
    with scratch(temporary_scratch()) as directory:
        Tree(directory).write("archive", multipart.part())
        with open_archive(os.path.join(directory, "archive"), job.progress) as archive:
            state, store = (
                state_of(archive.manifest, repository),
                ProjectStore(f"{directory}/store"),
            )
            with store.view(state["object_format"], state["shallow"]) as git:
                for each in archive.manifest["repositories"]:
                    (git.add_pack if each is state else _skip)(multipart.part())
                _skip(data)
                if state["pack"]:
                    git.add_pack(archive.read(state["pack"]))
                return push_saved(git, archive, state, repository, job.request["branch"])


def _skip(chunks: Iterable[bytes]) -> None:
    for _ in chunks:
        pass


def run_push_note(job: Job) -> Json:
    """On the target: move the remote-tracking branch after `push_saved` has pushed from elsewhere.

    Request: {checkout, pushed: the result of `push_saved`}
    Result: {}
    """
    note_pushed(job.request["checkout"], job.request["pushed"])
    return {}


def run_publication(job: Job) -> Json:
    """Say whether a checkout holds work that is not known to be on a remote.

    If some commit seems to be on none, it asks the project's remotes, for a few seconds at most.

    Request: {checkout, with_ignored?: count the ignored files that no tool rebuilds,
              landed?: a commit whose work is on the base branch}
    Result: {unpublished: bool, summary: a sentence, or null}. In place, nothing is unpublished.
    """
    request = job.request
    summary = unpublished_work(
        request["checkout"], request.get("with_ignored", False), request.get("landed")
    )
    return {"unpublished": summary is not None, "summary": summary}
