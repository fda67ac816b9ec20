"""Where the project came from: push a checkpoint's HEAD as a branch, for a session elsewhere.

Request: {checkout, branch}, and on the daemon's own machine {archive: a path, store}
Data in, when there is no `archive`: the file that `supply` wrote.
Result: as for `push`
Errors: as for `push`; `refused` too for a repository that uses Git LFS.
"""

import os
from collections.abc import Iterable

from mjolnir.protocol.frames import Json
from mjolnir.system.directories import scratch, temporary_scratch
from mjolnir.system.paths import Tree
from mjolnir.worker.checkout.changes.pushing import push_saved
from mjolnir.worker.checkout.checkpoints.archive import open_archive
from mjolnir.worker.checkout.checkpoints.multipart import Multipart
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
from mjolnir.worker.checkout.checkpoints.verify import state_of, unpacked
from mjolnir.worker.checkout.layout import CheckoutRepository, repository_of
from mjolnir.worker.job import Job


def run(job: Job) -> Json:
    request = job.request
    repository = repository_of(request["checkout"], None)
    if not request.get("archive"):
        return _push_supplied(job, repository)
    with open_archive(request["archive"], job.progress) as archive:
        state = state_of(archive.manifest, repository)
        with unpacked(archive, state, ProjectStore(request["store"])) as git:
            return push_saved(git, state, repository, request["branch"])


def _push_supplied(job: Job, repository: CheckoutRepository) -> Json:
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
                return push_saved(git, state, repository, job.request["branch"])


def _skip(chunks: Iterable[bytes]) -> None:
    for _ in chunks:
        pass
