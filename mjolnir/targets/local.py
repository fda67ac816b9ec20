"""The daemon's own machine."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import cast

from twisted.internet.endpoints import UNIXClientEndpoint
from twisted.internet.error import ConnectError
from twisted.internet.interfaces import IProcessProtocol, IProtocol, IReactorProcess, IReactorUNIX
from twisted.internet.protocol import Factory, Protocol

from mjolnir.concurrency import InThread
from mjolnir.locations import Locations
from mjolnir.model.errors import Failed, NoWorker
from mjolnir.targets.archive import build_archive
from mjolnir.targets.boundaries import Directories
from mjolnir.worker.unix_socket import socket_address


class LocalTarget:
    def __init__(
        self,
        processes: IReactorProcess,
        sockets: IReactorUNIX,
        in_thread: InThread,
        locations: Locations,
        environ: Mapping[str, str],
    ) -> None:
        self._processes = processes
        self._sockets = sockets
        self._in_thread = in_thread
        self._environ = dict(environ)
        self._programs = Path(locations.data_dir, "programs")
        self.archive: Path | None = None
        self.directories = Directories(
            checkouts=os.path.join(locations.data_dir, "checkouts"),
            workers=os.path.join(locations.data_dir, "workers"),
            cache=locations.cache_dir,
        )

    async def provision(self) -> None:
        if self.archive is None:
            self.archive = await self._in_thread(build_archive, self._programs)

    async def spawn(self, job: str, protocol: IProcessProtocol) -> None:
        try:
            await self.provision()
            argv = [sys.executable, "-I", "-S", str(self.archive), job]
            self._processes.spawnProcess(protocol, argv[0], argv, self._environ)
        except OSError as error:
            raise Failed(f"the {job} job could not be started: {error}") from error

    async def connect(self, socket_path: str, protocol: IProtocol) -> None:
        """Straight to the socket: a process in between would cost as much memory as the worker."""
        await self.provision()
        factory = Factory.forProtocol(lambda: cast(Protocol, protocol))
        factory.noisy = False
        try:
            with socket_address(socket_path) as address:
                await UNIXClientEndpoint(self._sockets, address).connect(factory)
        except ConnectError as error:
            raise NoWorker(f"no worker answers at {socket_path}") from error

    async def release(self) -> None:
        """Nothing was taken."""
