"""Files that a job's data passes through, written and read off the reactor."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO

from mjolnir.concurrency import InThread, uninterrupted
from mjolnir.model.errors import Failed
from mjolnir.relay.jobs import Sink


class Spool:
    def __init__(self, directory: str, in_thread: InThread) -> None:
        self._directory = directory
        self._in_thread = in_thread

    @asynccontextmanager
    async def collecting(self) -> AsyncIterator[IO[bytes]]:
        """A nameless file. After success it is rewound, and is the caller's to close."""
        file = await self._in_thread(self._nameless_file)
        try:
            yield file
            await self._in_thread(file.seek, 0)
        except BaseException:
            file.close()
            raise

    def sink(self, file: IO[bytes]) -> Sink:
        async def write(data: bytes) -> None:
            try:
                await uninterrupted(self._in_thread(file.write, data))
            except OSError as error:
                raise Failed(f"cannot write in {self._directory}: {error.strerror}") from error

        return write

    def _nameless_file(self) -> IO[bytes]:
        return tempfile.TemporaryFile(dir=self._directory)
