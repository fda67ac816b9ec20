"""Routes that list the profiles, targets and bundles, and check the targets."""

import zlib
from collections.abc import Iterator

from attrs import frozen
from klein import Klein

from mjolnir.concurrency import uninterrupted
from mjolnir.config import Bundle, Config
from mjolnir.sessions.configuration import Configuration, enabled
from mjolnir.sessions.environments.host_health import HealthReading, HostHealth
from mjolnir.sessions.starting.projects import Projects
from mjolnir.sessions.starting.saved_default import SavedDefault
from mjolnir.shapes.options import (
    BundleOption,
    DirectoryQuery,
    HostList,
    HostOption,
    LaunchDefault,
    Options,
    ProfileOption,
    ProjectDirectory,
    RepositoryOption,
    TargetHealth,
    TargetOption,
)
from mjolnir.targets.site import TargetSite
from mjolnir.web.handlers import typed


def bundle_option(bundle: Bundle) -> BundleOption:
    repositories = (
        RepositoryOption(each.id, each.destination, each.github) for each in bundle.repositories
    )
    return BundleOption(bundle.id, bundle.primary_repo, tuple(repositories))


@frozen
class OptionsResource:
    app = Klein()

    _configuration: Configuration
    _hosts: HostHealth
    _projects: Projects
    _default: SavedDefault

    @app.route("/options/default", methods=["PUT"])
    @typed()
    async def save_default(self, body: LaunchDefault) -> None:
        """Save a person's choice, for requests that name no profile or target. Never a shell."""
        await self._default.save(await self._configuration.current(), body)

    @app.route("/options", methods=["GET"])
    @typed()
    async def options(self) -> Options:
        """List the profiles, targets and bundles that a new session can use."""
        config = await self._configuration.latest_usable()
        directories = await self._projects.usable_directory_bundles()
        remembered = [name for name in directories if name not in config.bundles]
        bundles = [bundle_option(bundle) for bundle in config.bundles.values()]
        bundles += [
            BundleOption(name, name, (RepositoryOption(name, name),), directories[name] or None)
            for name in remembered
        ]
        targets = [each for each in config.targets.values() if each.enabled]
        readings = [self._hosts.update(TargetSite.of(config, each)) for each in targets]
        return Options(
            revision=config.revision ^ zlib.crc32(" ".join(remembered).encode()),
            profiles=tuple(
                ProfileOption(each.id, each.kind)
                for each in config.profiles.values()
                if each.enabled
            ),
            targets=tuple(self._target(config, each) for each in readings),
            bundles=tuple(bundles),
            hosts=tuple(self._host_options(readings)) or None,
            default=await self._default.get(config),
        )

    @app.route("/options/directory", methods=["GET"])
    @typed()
    async def directory(self, query: DirectoryQuery) -> ProjectDirectory:
        """Look at a project's directory as a new session on a target would. It may start at `~`."""
        config = await self._configuration.latest_usable()
        site = TargetSite.of(config, enabled("target", query.target_id, config.targets))
        found = await self._projects.look_at(query.path, site)
        return ProjectDirectory(found["directory"], found["repository"], found["dirty"])

    def _target(self, config: Config, reading: HealthReading) -> TargetOption:
        site, availability = reading.site, self._hosts.availability(reading)
        return TargetOption(
            id=site.target.id,
            kind=config.fused_kind(site.target),
            requires_project_directory=site.is_bare,
            availability=availability,
            host=site.machine.id,
            unavailable_reason=_reason(site) if availability == "unavailable" else None,
        )

    def _host_options(self, readings: list[HealthReading]) -> Iterator[HostOption]:
        for host in dict.fromkeys(each.site.machine.id for each in readings):
            own = [each for each in readings if each.site.machine.id == host]
            checked = [each.health for each in own if each.health is not None]
            if any(health.capacity for health in checked):
                yield HostOption(
                    id=host,
                    label=host,
                    targets=tuple(sorted(each.site.target.id for each in own)),
                    stale=all(map(self._hosts.is_stale, own)),
                    refreshing=any(each.refreshing for each in own),
                    has_error=all(health.problem for health in checked),
                )


def _reason(site: TargetSite) -> str:
    """Never the check's own words, which may name hosts, keys or paths."""
    names = {"bare": "The host", "kubernetes": "The cluster", "sandbox": "The sandbox program"}
    what = names.get(site.target.kind) or f"The {site.target.kind} engine, or its image,"
    return f"{what} is missing, does not answer or cannot be used. `mj hosts` says why."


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
