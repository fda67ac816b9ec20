"""Checking that a profile and a target can take a session, and sizing its container."""

from attrs import evolve, frozen

from mjolnir.config import Config, Profile
from mjolnir.model import codec
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.model.options import SessionOptions
from mjolnir.model.session import Resources, SessionRecord
from mjolnir.protocol import Json
from mjolnir.sessions.configuration import enabled, variables
from mjolnir.sessions.environments.host_health import HostHealth
from mjolnir.store.database import Database
from mjolnir.store.remembered import remember_size, remembered_size
from mjolnir.store.sessions import ENVIRONMENTS
from mjolnir.targets.containers.sizes import admit, choose_size, configured_size, unlimited_warning
from mjolnir.targets.site import Mount, Size, TargetSite

_SETTINGS = ("profile_id", "harness_kind", "target_id", "workspace_id", "resources", "options")
_NESTED: dict[str, type] = {"resources": Resources, "options": SessionOptions}


@frozen
class Placement:
    profile: Profile
    site: TargetSite
    # What the session keeps, so that it is the same size wherever it goes.
    resources: Resources
    warning: str | None = None

    def arrival(
        self, record: SessionRecord, workspace_id: str, queue: str, options: SessionOptions
    ) -> Json:
        """The parameters of an operation that restores a session here."""
        to = (
            self.profile.id,
            self.profile.kind,
            self.site.target.id,
            workspace_id,
            self.resources,
            options,
        )
        return {
            "from": {name: codec.to_json(getattr(record, name)) for name in _SETTINGS},
            "to": dict(zip(_SETTINGS, map(codec.to_json, to), strict=True)),
            "site": self.site.to_json(),
            "context_window_bytes": self.profile.context_window_bytes,
            "queue": queue,
            "notice": self.warning,
        }


def settings_from(parameters: Json) -> Json:
    """The `from` or `to` of an arrival, as changes to a session's record."""
    return {
        name: codec.from_json(value, _NESTED[name]) if name in _NESTED else value
        for name, value in parameters.items()
    }


@frozen
class Placements:
    _database: Database
    _hosts: HostHealth

    async def check(
        self,
        config: Config,
        profile_id: str,
        target_id: str,
        resources: Resources,
        session_id: str | None = None,
    ) -> Placement:
        """`session_id` names a session whose present container makes way for the new one."""
        profile = enabled("profile", profile_id, config.profiles)
        target = enabled("target", target_id, config.targets)
        variables(config, profile, target)
        site = TargetSite.of(config, target)
        if resources.mounts and not site.has_engine:
            raise Invalid(f"`additional_mounts` needs a container target, which {target_id} is not")
        health = await self._hosts.check(site)
        if health.problem is not None:
            raise Conflict(f"the target {target_id!r} is unavailable: {health.problem}")
        if not site.has_engine:
            return Placement(profile, site, resources)
        remembered = await self._database.read(remembered_size, site.machine.id)
        size = choose_size(
            resources.cpus,
            resources.memory_bytes,
            configured_size(target),
            Size(*remembered) if remembered else None,
            health.capacity,
        )
        warning = admit(size, target.kind, health.capacity, await self._in_use(site, session_id))
        warning = " ".join(filter(None, [warning, unlimited_warning(health.unlimited)])) or None
        mounts = tuple(Mount(*each) for each in resources.mounts)
        site = evolve(site, size=size, mounts=mounts, unlimited=health.unlimited)
        return Placement(profile, site, resources, warning)

    async def remember(self, site: TargetSite) -> None:
        assert site.size is not None
        size = site.size.cpus, site.size.memory_bytes
        await self._database.write(remember_size, site.machine.id, *size)

    async def _in_use(self, site: TargetSite, but_for: str | None) -> list[Size | None]:
        others = await self._database.read(ENVIRONMENTS.select, "owner_id IS NOT ?", but_for)
        sites = (TargetSite.from_json(each.site) for each in others)
        return [
            each.size for each in sites if each.has_engine and each.machine.id == site.machine.id
        ]
