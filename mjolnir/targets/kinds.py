"""Choosing the driver for a site. A new kind is one case here, and one in `config.targets`."""

from collections.abc import Callable
from typing import Protocol

from attrs import evolve
from twisted.internet.interfaces import IReactorTime

from mjolnir import config
from mjolnir.model import codec
from mjolnir.model.session import Environment
from mjolnir.targets.containers import ContainerDriver
from mjolnir.targets.driver import TargetDriver
from mjolnir.targets.kubernetes import PodDriver
from mjolnir.targets.local import LocalDriver
from mjolnir.targets.machine import Machine
from mjolnir.targets.site import TargetSite
from mjolnir.targets.ssh.driver import SshDriver


class MachineConnection(Machine, Protocol):
    async def close(self) -> None: ...


class Targets:
    """The drivers in use. Sessions on one host share its connection."""

    def __init__(
        self,
        clock: IReactorTime,
        here: Machine,
        local: LocalDriver,
        connect: Callable[[config.MachineSettings], MachineConnection],
        configured: Callable[[], config.Config],
        sandbox: Callable[[TargetSite], TargetDriver],
    ) -> None:
        self._clock = clock
        self._here = here
        self.local = local
        self._connect = connect
        self._sandbox = sandbox
        self._configured = configured
        self._connections: dict[config.MachineSettings, MachineConnection] = {}
        self._drivers: dict[str, TargetDriver] = {}

    @property
    def build(self) -> str | None:
        """The name of the archive that new workers run from, once that has been made."""
        return self.local.archive.name if self.local.archive else None

    def of(self, environment: Environment) -> TargetDriver:
        return self.at(self.site_of(environment))

    def site_of(self, environment: Environment) -> TargetSite:
        """As stored, but reaching the same account in whatever way its owner now says to.

        Looking under another account or prefix would find nothing, and take the work for lost.
        """
        site = TargetSite.from_json(environment.site)
        stored, now = site.machine, self._configured().machines.get(site.machine.id)
        if now is None or (now.host, now.user) != (stored.host, stored.user):
            return site
        return evolve(site, machine=evolve(now, workspace_prefix=stored.workspace_prefix))

    def at(self, site: TargetSite) -> TargetDriver:
        if site.is_here:
            return self.local
        key = _key(site)
        if key not in self._drivers:
            self._drivers[key] = self._driver(site)
        return self._drivers[key]

    async def release(self, environment: Environment) -> None:
        site = self.site_of(environment)
        await self.at(site).release()
        if not site.is_bare:
            self._drivers.pop(_key(site), None)

    async def close(self) -> None:
        self.local.close()
        while self._connections:
            await self._connections.popitem()[1].close()

    def _driver(self, site: TargetSite) -> TargetDriver:
        if site.target.kind == "sandbox":
            return self._sandbox(site)
        if site.target.kind == "kubernetes":
            return PodDriver(self._clock, self._here, site, self.local.program)
        host: Machine = self._here
        if site.machine.kind == "ssh":
            if site.machine not in self._connections:
                self._connections[site.machine] = self._connect(site.machine)
            host = self._connections[site.machine]
        return (SshDriver if site.is_bare else ContainerDriver)(host, site, self.local.program)


def _key(site: TargetSite) -> str:
    """Every bare target on a host has the same driver."""
    return codec.dumps(site.machine) if site.is_bare else str(site.to_json())
