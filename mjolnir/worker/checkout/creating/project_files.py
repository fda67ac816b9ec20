"""Reading the files in which a source repository says how it is to be built."""

from __future__ import annotations

import io
import os
import tarfile
from collections.abc import Iterator, Sequence
from typing import IO

from mjolnir.protocol import Json
from mjolnir.protocol.checkouts import MAX_PROJECT_FILE_BYTES
from mjolnir.protocol.frames import WireError
from mjolnir.system.search_paths import is_under
from mjolnir.system.small_files import described
from mjolnir.worker.checkout.creating.clone import locked_mirror
from mjolnir.worker.checkout.creating.source import local_repository
from mjolnir.worker.checkout.git import Git, GitError, without_credentials


class SourceFiles:
    """A directory's working files. For a URL or a bare repository, those of its default branch."""

    def __init__(self, source: str, mirrors: str | None = None) -> None:
        self._source = source
        self._mirrors = mirrors
        is_bare = all(os.path.exists(f"{source}/{each}") for each in ("HEAD", "objects"))
        self._is_on_disk = os.path.isabs(source) and os.path.isdir(source) and not is_bare

    def read(self, names: Sequence[str]) -> dict[str, Json]:
        """Those that exist. One that is too long is cut one byte past the limit."""
        found = self._on_disk(names) if self._is_on_disk else self._committed(names)
        return {name: described(data[: MAX_PROJECT_FILE_BYTES + 1], 0o644) for name, data in found}

    def pack(self, directory: str, dockerfile: str, output: IO[bytes]) -> None:
        """A tar of `Dockerfile`, which has this text, and `context`. No ignored file is in it."""
        with tarfile.open(fileobj=output, mode="w|") as archive:
            entry = tarfile.TarInfo("Dockerfile")
            entry.size = len(data := dockerfile.encode())
            archive.addfile(entry, io.BytesIO(data))
            if self._is_on_disk:
                self._add_from_disk(archive, directory)
            else:
                self._add_committed(archive, directory)

    def _on_disk(self, names: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for name in names:
            path = os.path.join(self._source, name)
            if os.path.isfile(path) and is_under(path, self._source):
                with open(path, "rb") as file:
                    yield name, file.read(MAX_PROJECT_FILE_BYTES + 1)

    def _committed(self, names: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        git, commit = self._default_commit()
        for name in names if commit else ():
            shown = git.attempt("cat-file", "blob", f"{commit}:{name}")
            if shown.returncode == 0:
                yield name, shown.stdout

    def _add_from_disk(self, archive: tarfile.TarFile, directory: str) -> None:
        top = os.path.join(self._source, directory)
        if not is_under(top, self._source):
            raise WireError("refused", f"the build context {directory} leaves the repository")
        listed = Git(top).records("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        for name in sorted(set(listed)):
            path = os.path.join(top, name)
            if os.path.lexists(path) and is_under(os.path.dirname(path), top):
                archive.add(path, f"context/{name}", recursive=False)

    def _add_committed(self, archive: tarfile.TarFile, directory: str) -> None:
        git, commit = self._default_commit()
        tree = f"{commit}:{'' if directory == '.' else directory}"
        packed = io.BytesIO(git.run("archive", "--format=tar", "--prefix=context/", tree))
        with tarfile.open(fileobj=packed) as committed:
            for entry in committed:
                archive.addfile(entry, committed.extractfile(entry) if entry.isfile() else None)

    def _default_commit(self) -> tuple[Git, str | None]:
        """A server's HEAD often names `master` although only `main` was ever pushed."""
        if local := local_repository(self._source):
            return local, local.commit("HEAD") or local.commit("refs/heads/main")
        assert self._mirrors is not None
        with locked_mirror(self._mirrors, self._source) as mirror:
            try:
                listed = mirror.lines("ls-remote", "--", self._source, "HEAD", "refs/heads/main")
                commit = listed[0].split()[0] if listed else None
                if commit and not mirror.present([commit]):
                    mirror.run("fetch", "--quiet", "--", self._source, "+refs/heads/*:refs/heads/*")
            except GitError as error:
                name = without_credentials(self._source)
                raise WireError("failed", f"could not clone {name}: {error.reason}") from None
            return mirror, commit
