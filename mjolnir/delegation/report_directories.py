"""Report directories. Git ignores them, so they cross a suspend or a move beside the checkpoint."""

import os

from attrs import frozen
from twisted.logger import Logger

from mjolnir.model.errors import Refusal
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.sessions.work.checkpoint_store import CheckpointStore
from mjolnir.sessions.work.temporary_files import TemporaryFiles
from mjolnir.system.directories import sync

_log = Logger()

_DIRECTORY = ".mj-agents"
_SAVED = "reports-1.tar"


def reports_root(session: Session) -> str:
    """Inside the checkout, since that is where every harness's sandbox can write."""
    assert session.environment.checkout is not None
    return f"{session.environment.checkout['cwd']}/{_DIRECTORY}"


def report_directory(child: Session) -> str:
    return f"{reports_root(child)}/{child.id[:12]}"


@frozen
class ReportDirectories:
    _jobs: Jobs
    _temporary_files: TemporaryFiles
    _checkpoint_store: CheckpointStore

    async def save(self, parent: Session) -> None:
        request = {"directory": reports_root(parent)}
        async with self._temporary_files.scratch() as partial:
            async with self._temporary_files.writing(partial) as sink:
                found = await self._jobs.run(parent.environment, "reports_pack", request, sink=sink)
            if found["files"]:
                await self._temporary_files.run(
                    _keep, partial, self._checkpoint_store.archive(parent.id, _SAVED)
                )

    async def restore(self, parent: Session) -> None:
        """Only into a checkout that has none."""
        saved, request = (
            self._checkpoint_store.archive(parent.id, _SAVED),
            {"directory": reports_root(parent)},
        )
        if not await self._temporary_files.run(os.path.exists, saved):
            return
        try:
            async with self._temporary_files.reading(saved) as source:
                await self._jobs.run(parent.environment, "reports_unpack", request, source=source)
        except Refusal as error:
            # They must not keep their owner from the work itself.
            _log.warn("The reports of {id} were not restored: {error}", id=parent.id, error=error)


def _keep(partial: str, path: str) -> None:
    sync(partial)
    os.replace(partial, path)
    sync(os.path.dirname(path))
