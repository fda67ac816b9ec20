"""The daemon's own machine."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import cast

from twisted.internet.endpoints import UNIXClientEndpoint
from twisted.internet.error import ConnectError
from twisted.internet.interfaces import IProcessProtocol, IProtocol, IReactorUNIX
from twisted.internet.protocol import Factory, Protocol

from mjolnir.concurrency import InThread
from mjolnir.locations import Locations
from mjolnir.model.errors import Failed, NoWorker
from mjolnir.system.unix_socket import socket_address
from mjolnir.targets.driver import Directories
from mjolnir.targets.job_server import JobServer
from mjolnir.targets.site import Health, Size
from mjolnir.targets.worker_archive import build_archive, read_sources
from mjolnir.targets.worker_code import WorkerProgram


class LocalDriver:
    def __init__(
        self,
        job_server: JobServer,
        sockets: IReactorUNIX,
        in_thread: InThread,
        locations: Locations,
    ) -> None:
        self._job_server = job_server
        self._sockets = sockets
        self._in_thread = in_thread
        self._locations = locations
        # Now, since an upgrade may replace the package before the first worker is needed.
        self._sources = read_sources()
        self.archive: Path | None = None

    async def check(self) -> Health:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        return Health(capacity=Size(os.cpu_count() or 1, memory))

    async def directories(self) -> Directories:
        data = self._locations.data_dir
        return Directories(f"{data}/checkouts", f"{data}/workers", self._locations.cache_dir)

    async def provision(self, progress: Callable[[str], None]) -> None:
        await self._built()

    async def spawn(self, job: str, protocol: IProcessProtocol) -> None:
        await self._job_server.spawn(await self.command("job_server"), job, protocol)

    async def command(self, job: str) -> list[str]:
        return [sys.executable, "-I", "-S", str(await self._built()), job]

    async def connect(self, socket_path: str, protocol: IProtocol) -> None:
        """Straight to the socket: a process in between would cost as much memory as the worker."""
        await self._built()
        factory = Factory.forProtocol(lambda: cast(Protocol, protocol))
        factory.noisy = False
        try:
            with socket_address(socket_path) as address:
                await UNIXClientEndpoint(self._sockets, address).connect(factory)
        except ConnectError as error:
            raise NoWorker("its process had gone") from error

    async def release(self) -> None:
        """Nothing was taken."""

    def close(self) -> None:
        self._job_server.close()

    def terminal(self, directory: str) -> list[str]:
        return ["/bin/sh", "-c", 'cd "$1" && exec "${SHELL:-/bin/sh}"', "sh", directory]

    async def program(self) -> WorkerProgram:
        """The same archive, to send to other machines."""
        archive = await self._built()
        return WorkerProgram(archive.name, await self._in_thread(archive.read_bytes))

    async def _built(self) -> Path:
        if self.archive is None:
            programs = Path(self._locations.data_dir, "programs")
            try:
                self.archive = await self._in_thread(build_archive, programs, self._sources)
            except OSError as error:
                raise Failed(f"the worker's archive could not be written: {error}") from error
        return self.archive
