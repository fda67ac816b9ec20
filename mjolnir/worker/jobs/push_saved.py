"""Where the project came from: push a checkpoint's HEAD as a branch, for a session elsewhere.

Request: {checkout, branch}, and on the daemon's own machine {archive: a path, store}
Data in, when there is no `archive`: the file that `supply` wrote.
Result: as for `push`
Errors: as for `push`; `refused` too for a repository that uses Git LFS.
"""

import os
from collections.abc import Iterable

from mjolnir.worker.checkout.archive import open_archive
from mjolnir.worker.checkout.layout import Repository, repository_of
from mjolnir.worker.checkout.parcel import Parcel
from mjolnir.worker.checkout.paths import Tree
from mjolnir.worker.checkout.publication import push_saved
from mjolnir.worker.checkout.scratch import scratch, temporary_scratch
from mjolnir.worker.checkout.store import Store
from mjolnir.worker.checkout.verify import state_of, unpacked
from mjolnir.worker.job import Job
from mjolnir.worker.wire import Json


def run(job: Job) -> Json:
    request = job.request
    repository = repository_of(request["checkout"], None)
    if not request.get("archive"):
        return _push_supplied(job, repository)
    with open_archive(request["archive"], job.progress) as archive:
        state = state_of(archive.manifest, repository)
        with unpacked(archive, state, Store(request["store"])) as git:
            return push_saved(git, state, repository, request["branch"])


def _push_supplied(job: Job, repository: Repository) -> Json:
    data = job.read()
    parcel = Parcel(data)
    with scratch(temporary_scratch()) as directory:
        Tree(directory).write("archive", parcel.part())
        with open_archive(os.path.join(directory, "archive"), job.progress) as archive:
            state, store = state_of(archive.manifest, repository), Store(f"{directory}/store")
            with store.view(state["object_format"], state["shallow"]) as git:
                for each in archive.manifest["repositories"]:
                    (git.add_pack if each is state else _skip)(parcel.part())
                _skip(data)
                if state["pack"]:
                    git.add_pack(archive.read(state["pack"]))
                return push_saved(git, state, repository, job.request["branch"])


def _skip(chunks: Iterable[bytes]) -> None:
    for _ in chunks:
        pass
