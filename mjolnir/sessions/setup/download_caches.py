"""Sharing package managers' downloads between a project's confined sessions on one target."""

import hashlib

from attrs import frozen
from twisted.logger import Logger

from mjolnir.model.errors import Failed
from mjolnir.sessions.session import Session
from mjolnir.targets.containers import ContainerDriver
from mjolnir.targets.kinds import Targets
from mjolnir.targets.sandbox.driver import SandboxDriver

DIRECTORY = "downloads"

_log = Logger()


@frozen
class DownloadCaches:
    """Sessions on a bare target have one home, and so share its caches already.

    A cache only saves time, so its failure fails nothing.
    """

    _targets: Targets
    _data_directory: str

    async def seed(self, session: Session) -> bool:
        """Give it a copy of its own, if there is a cache."""
        driver = self._targets.of(session.environment)
        if not isinstance(driver, SandboxDriver | ContainerDriver):
            return False
        try:
            return await (await driver.download_cache()).seed(self._archive(session))
        except Failed as error:
            _log.warn("Session {id}: {error}", id=session.id, error=error)
            return False

    async def save(self, session: Session) -> None:
        """Only for a home in which nothing has run but what the person trusts."""
        driver = self._targets.of(session.environment)
        if not isinstance(driver, SandboxDriver | ContainerDriver):
            return
        session.report("Keeping the downloads for later sessions")
        try:
            await (await driver.download_cache()).save(self._archive(session))
        except Failed as error:
            _log.warn("Session {id}: {error}", id=session.id, error=error)

    def _archive(self, session: Session) -> str:
        site = self._targets.site_of(session.environment)
        is_here = site.machine.kind == "local"
        top = self._data_directory if is_here else site.machine.workspace_prefix
        target = hashlib.sha256(f"{site.target.id} {site.target.image}".encode()).hexdigest()
        return f"{top}/{DIRECTORY}/{session.record.project.key}-{target[:12]}.tar"
