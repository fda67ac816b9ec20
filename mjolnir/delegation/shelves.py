"""Report directories. Git ignores them, so they cross a suspend or a move beside the checkpoint."""

import os

from attrs import frozen
from twisted.logger import Logger

from mjolnir.model.errors import Refusal
from mjolnir.sessions.jobs import Jobs
from mjolnir.sessions.session import Session
from mjolnir.sessions.spool import Spool
from mjolnir.sessions.vault import Vault
from mjolnir.worker.checkout.scratch import sync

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
class Shelves:
    _jobs: Jobs
    _spool: Spool
    _vault: Vault

    async def save(self, parent: Session) -> None:
        request = {"directory": reports_root(parent)}
        async with self._spool.scratch() as partial:
            async with self._spool.writing(partial) as sink:
                found = await self._jobs.run(parent.environment, "reports_pack", request, sink=sink)
            if found["files"]:
                await self._spool.run(_keep, partial, self._vault.archive(parent.id, _SAVED))

    async def restore(self, parent: Session) -> None:
        """Only into a checkout that has none."""
        saved, request = self._vault.archive(parent.id, _SAVED), {"directory": reports_root(parent)}
        if not await self._spool.run(os.path.exists, saved):
            return
        try:
            async with self._spool.reading(saved) as source:
                await self._jobs.run(parent.environment, "reports_unpack", request, source=source)
        except Refusal as error:
            # They must not keep their owner from the work itself.
            _log.warn("The reports of {id} were not restored: {error}", id=parent.id, error=error)


def _keep(partial: str, path: str) -> None:
    sync(partial)
    os.replace(partial, path)
    sync(os.path.dirname(path))
