"""Routes that describe the daemon, stop it, back it up and test its notifications."""

import os
from collections.abc import Callable, Iterator
from typing import Annotated, Protocol

from attrs import frozen
from klein import Klein

import mjolnir
from mjolnir.api.control.browsers import Tailnet
from mjolnir.api.control.views import timestamp
from mjolnir.locations import Locations
from mjolnir.model.errors import Conflict
from mjolnir.notify.notifier import Notifier
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.upkeep.backups import Backups
from mjolnir.sessions.upkeep.disk_space import DiskSpace
from mjolnir.shapes.annotations import Media
from mjolnir.shapes.daemon import DaemonStatus, Deliveries, MonitorStatus, Problem, ViewerStatus
from mjolnir.shapes.sessions import NoFields
from mjolnir.web.handlers import typed
from mjolnir.web.replies import Download


class Listeners(Protocol):
    enabled: bool
    url: str | None
    problem: str | None

    @property
    def clients(self) -> int: ...


class MonitorListeners(Protocol):
    url: str | None
    socket: str | None
    problems: list[str]


@frozen
class DaemonResource:
    app = Klein()

    _locations: Locations
    _started_at_ms: int
    _listeners: Listeners
    _tailnet: Tailnet
    _monitor: MonitorListeners
    _configuration: Configuration
    _registry: Registry
    _disk: DiskSpace
    _part_failures: Callable[[], list[str]]
    _stop: Callable[[], object]

    @app.route("/daemon", methods=["GET"])
    @typed()
    async def status(self) -> DaemonStatus:
        """Describe the daemon, its listeners, and anything that is amiss."""
        try:
            warnings = (await self._configuration.current()).warnings
        except Conflict as error:
            warnings = (str(error),)
        return DaemonStatus(
            pid=os.getpid(),
            version=mjolnir.__version__,
            started_at=timestamp(self._started_at_ms),
            instance=self._locations.instance,
            clients=self._listeners.clients,
            sessions=await self._registry.count(),
            config_file=self._locations.config_file,
            data_directory=self._locations.data_dir,
            token_file=self._locations.token_file,
            viewer=self._viewer(),
            tailnet=self._tailnet.status,
            monitor=MonitorStatus(
                tuple(self._monitor.problems), self._monitor.url, self._monitor.socket
            ),
            warnings=warnings,
            problems=tuple(self._problems(await self._disk.shortage())),
        )

    @app.route("/daemon/stop", methods=["POST"])
    @typed(status=202)
    def stop(self, body: NoFields) -> None:
        """Stop the daemon. Workers, and the turns that they are running, carry on."""
        self._stop()

    def _problems(self, shortage: str | None) -> Iterator[Problem]:
        if shortage:
            yield Problem("disk", shortage)
        for failure in self._part_failures():
            yield Problem("part", failure)
        for session in self._registry.in_memory():
            if fault := session.snapshot.fault:
                yield Problem("session", fault, session.id)

    def _viewer(self) -> ViewerStatus:
        if not self._listeners.enabled:
            return ViewerStatus("disabled")
        if self._listeners.url is None:
            return ViewerStatus("failed", problem=self._listeners.problem)
        return ViewerStatus("serving", self._listeners.url)


_ZIP = "application/zip"


@frozen
class BackupsResource:
    app = Klein()

    _backups: Backups

    @app.route("/backup", methods=["POST"])
    @typed()
    async def backup(self, body: NoFields) -> Annotated[Download, Media(_ZIP)]:
        """Checkpoint every idle session, and get all sessions as one file for `mj restore`.

        Its `manifest.json` lists, under `shortfalls`, the work that it lacks.
        """
        return Download(await self._backups.make(), _ZIP)


@frozen
class NotificationsResource:
    app = Klein()

    _notifier: Notifier

    @app.route("/notify/test", methods=["POST"])
    @typed()
    async def test(self) -> Deliveries:
        """Send a test notification to every webhook, command and browser, and say how each went."""
        return Deliveries(await self._notifier.test())
