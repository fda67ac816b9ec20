"""/options"""

import zlib
from typing import Literal

from attrs import frozen

from mjolnir.config import Bundle, Config, Target
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.projects import Projects
from mjolnir.targets.catalog import Targets
from mjolnir.web.routes import route


@frozen
class ProfileOption:
    id: str
    harness: str


@frozen
class TargetOption:
    id: str
    kind: str
    requires_project_directory: bool
    availability: Literal["ready", "stale", "unavailable", "unknown"]
    host: str
    unavailable_reason: str | None = None


@frozen
class RepositoryOption:
    id: str
    destination: str
    github: str | None = None


@frozen
class BundleOption:
    id: str
    primary_repository: str
    repositories: tuple[RepositoryOption, ...]

    @classmethod
    def of(cls, bundle: Bundle) -> "BundleOption":
        repositories = (
            RepositoryOption(each.id, each.destination, each.github) for each in bundle.repositories
        )
        return cls(bundle.id, bundle.primary_repo, tuple(repositories))


@frozen
class Options:
    revision: int
    profiles: tuple[ProfileOption, ...]
    targets: tuple[TargetOption, ...]
    bundles: tuple[BundleOption, ...]


@frozen
class OptionsResource:
    _configuration: Configuration
    _targets: Targets
    _projects: Projects

    @route("GET", "/options")
    async def options(self) -> Options:
        """List the profiles, targets and bundles that a new session can use."""
        config = await self._configuration.latest_usable()
        remembered = [
            name
            for name in await self._projects.usable_directory_bundles()
            if name not in config.bundles
        ]
        bundles = [BundleOption.of(bundle) for bundle in config.bundles.values()]
        bundles += [
            BundleOption(name, name, (RepositoryOption(name, name),)) for name in remembered
        ]
        return Options(
            revision=config.revision ^ zlib.crc32(" ".join(remembered).encode()),
            profiles=tuple(
                ProfileOption(each.id, each.kind)
                for each in config.profiles.values()
                if each.enabled
            ),
            targets=tuple(
                self._target(config, each) for each in config.targets.values() if each.enabled
            ),
            bundles=tuple(bundles),
        )

    def _target(self, config: Config, target: Target) -> TargetOption:
        kind = config.fused_kind(target)
        reason = self._targets.why_unavailable(kind)
        return TargetOption(
            id=target.id,
            kind=kind,
            requires_project_directory=target.kind == "bare",
            availability="unavailable" if reason else "ready",
            host=target.machine,
            unavailable_reason=reason,
        )
