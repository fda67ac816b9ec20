"""The project store: the history that a project's checkpoints are thin against.

It is a bare repository for each object format, without refs. Packs are only ever added. Beside
them, each note in `complete/` lists objects whose whole history has arrived.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TypedDict

from mjolnir.protocol.frames import WireError
from mjolnir.system.directories import publish, scratch, sync
from mjolnir.system.paths import append, find, read_bytes
from mjolnir.worker.checkout.checkpoints.manifest import Manifest, RepositoryState
from mjolnir.worker.checkout.checkpoints.multipart import Multipart, wrap
from mjolnir.worker.checkout.git import Git, GitError, joined
from mjolnir.worker.checkout.layout import Checkout, below


class Want(TypedDict):
    """History that the store lacks, for one repository of a checkpoint."""

    path: str
    object_format: str
    shallow: list[str]
    objects: list[str]
    known: list[str]


class ProjectStore:
    def __init__(self, path: str) -> None:
        self._path = os.path.abspath(path)

    def lacks(self, manifest: Manifest) -> list[Want]:
        wants = []
        for state in manifest["repositories"]:
            known = self._complete(state["object_format"], state["shallow"])
            if missing := set(state["basis"]) - known:
                wants.append(
                    Want(
                        path=state["path"],
                        object_format=state["object_format"],
                        shallow=state["shallow"],
                        objects=sorted(missing),
                        known=sorted(known),
                    )
                )
        return wants

    def add(self, wants: Sequence[Want], multipart: Multipart) -> None:
        for want in wants:
            # A pack enters the store only once it has proved whole.
            with self.view(want["object_format"], want["shallow"]) as git:
                git.add_pack(multipart.part())
                check_connected(git, want["objects"])
                self._admit(git, want)

    def forget(self, state: RepositoryState) -> None:
        """Stop trusting the notes, so that the next checkpoint sends the history again."""
        repository = self._repository(state["object_format"])
        for note in find(repository, ["complete/*"]):
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(repository, note))

    def history(self, state: RepositoryState) -> Iterator[bytes]:
        """A pack of all that a checkpointed repository needs from the store."""
        with self.view(state["object_format"], state["shallow"]) as git:
            yield from git.pack(state["basis"])

    def scratch(self) -> AbstractContextManager[str]:
        return scratch(os.path.join(self._path, "scratch"))

    @contextmanager
    def view(self, object_format: str, shallow: Sequence[str]) -> Iterator[Git]:
        """A throwaway bare repository that reads the store's objects."""
        objects = os.path.join(self._repository(object_format), "objects")
        with self.scratch() as directory:
            git = Git.create(directory, object_format, bare=True)
            borrow(git, objects)
            if shallow:
                append(os.path.join(directory, "shallow"), joined(shallow, "\n"))
            yield git

    def _repository(self, object_format: str) -> str:
        path = os.path.join(self._path, f"{object_format}.git")
        if not os.path.isdir(path):
            with self.scratch() as directory:
                git = Git.create(directory, object_format, bare=True)
                # No ref holds the objects, so a stray `git gc` must be told to keep them.
                git.run("config", "core.repositoryFormatVersion", "1")
                git.run("config", "extensions.preciousObjects", "true")
                git.run("config", "mjolnir.storeVersion", "1")
                os.mkdir(os.path.join(directory, "complete"))
                for name in ("HEAD", "config", "objects", "."):
                    sync(os.path.join(directory, name))
                publish(directory, path)
            sync(self._path)
            sync(os.path.dirname(self._path))
        return path

    def _complete(self, object_format: str, shallow: Sequence[str]) -> set[str]:
        repository = self._repository(object_format)
        notes = find(repository, [f"complete/{_digest(cut)}-*" for cut in ([], shallow)])
        listed = b"".join(read_bytes(os.path.join(repository, note)) for note in notes)
        return set(listed.decode(errors="replace").split())

    def _admit(self, git: Git, want: Want) -> None:
        repository = self._repository(want["object_format"])
        # History that is whole for a shallow clone is not whole for a deeper one.
        note = f"complete/{_digest(want['shallow'])}-{_digest(want['objects'])}"
        append(os.path.join(git.path, note), joined(want["objects"], "\n"))
        # In this order, no reader finds a part before what it stands for.
        for pattern in ("objects/pack/*.pack", "objects/pack/*.idx", note):
            for name in find(git.path, [pattern]):
                sync(os.path.join(git.path, name))
                os.replace(os.path.join(git.path, name), os.path.join(repository, name))
                sync(os.path.dirname(os.path.join(repository, name)))


def send_history(checkout: Checkout, wants: Sequence[Want]) -> Iterator[bytes]:
    """On the target: the parcel that `Store.add` reads."""
    paths = {each["destination"]: each["path"] for each in checkout["repositories"]}

    def pack(want: Want) -> Iterator[bytes]:
        git = Git.at(paths.get(want["path"]) or below(checkout["root"], want["path"]))
        return git.pack(want["objects"], git.present(want["known"]))

    return wrap(map(pack, wants))


def borrow(git: Git, objects: str) -> None:
    """Let a bare repository of ours read another directory of objects."""
    quoted = objects.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    # Git LFS does not read quotes, so they go only where they are needed.
    line = f'"{quoted}"' if "\n" in objects else objects
    append(os.path.join(git.path, "objects/info/alternates"), os.fsencode(f"{line}\n"))


def check_connected(git: Git, objects: Iterable[str]) -> None:
    try:
        git.run("rev-list", "--objects", "--quiet", "--stdin", feed=joined(objects, "\n"))
    except GitError as error:
        raise WireError(
            "failed", f"the checkpoint's history is incomplete: {error.reason}"
        ) from None


def _digest(objects: Sequence[str]) -> str:
    return hashlib.sha256(joined(sorted(objects))).hexdigest()[:32]
