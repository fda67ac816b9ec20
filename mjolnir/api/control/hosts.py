"""GET /hosts"""

from attrs import frozen
from klein import Klein

from mjolnir.concurrency import uninterrupted
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.environments.host_health import HostHealth
from mjolnir.targets.site import TargetSite
from mjolnir.web.handlers import typed


@frozen
class TargetHealth:
    target_id: str
    kind: str
    host: str
    problem: str | None = None
    cpus: float | None = None
    memory_bytes: int | None = None


@frozen
class HostList:
    targets: tuple[TargetHealth, ...]


@frozen
class HostsResource:
    app = Klein()

    _configuration: Configuration
    _hosts: HostHealth

    @app.route("/hosts", methods=["GET"])
    @typed()
    async def check(self) -> HostList:
        """Check every enabled target now. Unlike `/options`, a problem may name hosts and paths."""
        config = await self._configuration.latest_usable()
        targets = [each for each in config.targets.values() if each.enabled]
        checks = [
            uninterrupted(self._hosts.check(TargetSite.of(config, each), afresh=True))
            for each in targets
        ]
        found = []
        for target, check in zip(targets, checks, strict=True):
            health = await check
            size = (health.capacity.cpus, health.capacity.memory_bytes) if health.capacity else ()
            kind = config.fused_kind(target)
            found.append(TargetHealth(target.id, kind, target.machine, health.problem, *size))
        return HostList(tuple(found))
