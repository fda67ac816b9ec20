"""The daemon's own state."""

import os
from collections.abc import Callable, Iterator
from typing import Literal, Protocol

from attrs import frozen
from klein import Klein

import mjolnir
from mjolnir.api.control.prompts import NoFields
from mjolnir.api.control.tailnet import Tailnet, TailnetStatus
from mjolnir.api.control.views import timestamp
from mjolnir.locations import Locations
from mjolnir.model.errors import Conflict
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.registry import Registry
from mjolnir.sessions.upkeep.disk_space import DiskSpace
from mjolnir.web.handlers import typed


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
class MonitorStatus:
    """`url` or `socket` is absent if it could not be opened, and `problems` says why."""

    problems: tuple[str, ...]
    url: str | None = None
    socket: str | None = None


@frozen
class ViewerStatus:
    state: Literal["serving", "disabled", "failed"]
    url: str | None = None
    problem: str | None = None


@frozen
class Problem:
    """Something that is wrong now: the disk, a part of the daemon, or one session."""

    kind: Literal["disk", "part", "session"]
    message: str
    session_id: str | None = None


@frozen
class DaemonStatus:
    pid: int
    version: str
    started_at: str
    instance: str | None
    clients: int
    sessions: int
    config_file: str
    data_directory: str
    token_file: str
    viewer: ViewerStatus
    tailnet: TailnetStatus
    monitor: MonitorStatus
    warnings: tuple[str, ...]
    problems: tuple[Problem, ...]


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
