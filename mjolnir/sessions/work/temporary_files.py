"""Files that a job's data passes through, written and read off the reactor."""

import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, ParamSpec, TypeVar

from mjolnir.concurrency import InThread, uninterrupted
from mjolnir.model.errors import Failed
from mjolnir.relay.jobs import Sink, Source
from mjolnir.system.directories import remove_tree

T = TypeVar("T")
P = ParamSpec("P")

_PIECE_BYTES = 2**20


class TemporaryFiles:
    """Its directory holds nothing that has to outlive the daemon."""

    def __init__(self, directory: str, in_thread: InThread) -> None:
        self._directory = Path(directory)
        self._in_thread = in_thread

    def clear(self) -> None:
        """This blocks, so it comes before anything is served."""
        shutil.rmtree(self._directory, ignore_errors=True)
        self._directory.mkdir(exist_ok=True)

    async def run(self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Any work on files. It is finished even if its caller is cancelled."""
        try:
            return await uninterrupted(self._in_thread(function, *args, **kwargs))
        except OSError as error:
            raise _unusable(error) from error

    @asynccontextmanager
    async def collecting(self) -> AsyncIterator[IO[bytes]]:
        """A nameless file. After success it is rewound, and is the caller's to close."""
        file = await self.run(lambda: tempfile.TemporaryFile(dir=self._directory))  # noqa: SIM115
        try:
            yield file
            await self.run(file.seek, 0)
        except BaseException as error:
            with suppress(OSError):
                file.close()
            # The caller may write to it on a thread of its own. A timeout has no `errno`.
            if isinstance(error, OSError) and error.errno:
                raise _unusable(error) from error
            raise

    @asynccontextmanager
    async def scratch(self) -> AsyncIterator[str]:
        """A path for a job on this machine to write or read, inside the block."""
        path = self.new_path()
        try:
            yield path
        finally:
            await self.remove(path)

    def new_path(self) -> str:
        return str(self._directory / os.urandom(12).hex())

    async def remove(self, path: str) -> None:
        await self.run(remove_tree, path)

    @asynccontextmanager
    async def writing(self, path: str) -> AsyncIterator[Sink]:
        """A file that is not finished is removed at once: on a full disk, that makes room."""
        file = await self.run(lambda: open(path, "wb"))  # noqa: SIM115
        try:
            yield self.sink(file)
            await self.run(file.close)
        except BaseException:
            await self.run(_discard, file, path)
            raise

    @asynccontextmanager
    async def reading(self, path: str) -> AsyncIterator[Source]:
        with await self.open(path) as file:
            yield self.source(file)

    async def open(self, path: str) -> IO[bytes]:
        return await self.run(lambda: open(path, "rb"))

    def sink(self, file: IO[bytes]) -> Sink:
        return lambda data: self.run(file.write, data)

    def source(self, file: IO[bytes]) -> Source:
        return lambda: self.run(file.read, _PIECE_BYTES)


def _unusable(error: OSError) -> Failed:
    return Failed(f"cannot use the data directory: {error}")


def _discard(file: IO[bytes], path: str) -> None:
    os.unlink(path)
    with suppress(OSError):
        file.close()
