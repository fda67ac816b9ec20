"""A temporary copy of a suspended session's checkout, for reading its diff and files."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IReactorTime
from twisted.internet.task import deferLater

from mjolnir.concurrency import Tasks
from mjolnir.protocol import Json
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.checkpoints import Checkpoints, latest
from mjolnir.sessions.work.temporary_files import TemporaryFiles

_KEPT_SECONDS = 60


class SavedCheckouts:
    """The last copy is kept for a minute, since a review reads one file after another."""

    def __init__(
        self, clock: IReactorTime, checkpoints: Checkpoints, temporary_files: TemporaryFiles
    ) -> None:
        self._clock = clock
        self._checkpoints = checkpoints
        self._temporary_files = temporary_files
        self._lock = DeferredLock()
        self._expiry = Tasks()
        self._root = temporary_files.new_path()
        self._sha256: str | None = None
        self._checkout: Json = {}

    @property
    def history(self) -> str:
        """The directory of the copy's turn history."""
        return f"{self._root}/history"

    @asynccontextmanager
    async def restored(self, session: Session) -> AsyncIterator[Json]:
        """The description of a checkout on this machine, which stands inside the block."""
        async with self._lock:
            await self._expiry.stop()
            try:
                if self._sha256 != (sha256 := latest(session).sha256):
                    await self._remove()
                    away = session.record.project.machine_id is not None
                    request = {"root": f"{self._root}/files", "history": self.history, "away": away}
                    made = await self._checkpoints.run_on_saved(session, "restore", request)
                    self._sha256, self._checkout = sha256, made["checkout"]
                yield self._checkout
            finally:
                self._expiry.start("removing the copy of a checkpoint", self._expire())

    async def stop(self) -> None:
        await self._expiry.stop()
        await self._remove()

    async def _expire(self) -> None:
        await deferLater(self._clock, _KEPT_SECONDS)
        await self._remove()

    async def _remove(self) -> None:
        root, self._root, self._sha256 = self._root, self._temporary_files.new_path(), None
        await self._temporary_files.remove(root)
