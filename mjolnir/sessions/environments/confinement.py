"""Choosing which paths and hosts are hidden from an agent and from its checks."""

import os
from collections.abc import Mapping
from contextlib import suppress

from attrs import frozen

from mjolnir.concurrency import InThread
from mjolnir.config import Config, Profile, Target
from mjolnir.locations import Locations
from mjolnir.model.session import Environment
from mjolnir.protocol import Json
from mjolnir.protocol.launch import Access, Confinement
from mjolnir.system.search_paths import is_under
from mjolnir.targets.kinds import Targets
from mjolnir.targets.sandbox.driver import SandboxDriver
from mjolnir.targets.sandbox.providers import ProviderAccess, provider_access
from mjolnir.targets.site import TargetSite

_OWN_SETTINGS = ("config.toml", "secrets.toml", "instances")


def target_of(config: Config, environment: Environment) -> Target:
    """As it is configured now or, if it no longer is, as it was."""
    stored = TargetSite.from_json(environment.site).target
    current = config.targets.get(stored.id)
    return current if current and current.kind == stored.kind else stored


@frozen
class Confinements:
    _in_thread: InThread
    _locations: Locations
    _environ: Mapping[str, str]
    _targets: Targets

    async def confine(
        self, config: Config, environment: Environment, profile: Profile | None, request: Json
    ) -> Json:
        """`request` is a launch, or with no profile a check."""
        driver, target = self._targets.of(environment), target_of(config, environment)
        if isinstance(driver, SandboxDriver):
            return await self._in_thread(self._sandboxed, driver, target, profile, request)
        hiding = await self.hiding(config, environment, profile, request["directory"])
        return {**request, "confinement": hiding} if hiding else request

    async def hiding(
        self, config: Config, environment: Environment, profile: Profile | None, directory: str
    ) -> Confinement | None:
        """What is hidden on a bare target. Any other kind confines all that runs there."""
        target = target_of(config, environment)
        if target.kind != "bare" or not target.hide_daemon:
            return None
        if self._targets.of(environment) is self._targets.local:
            paths = await self._in_thread(self._here, config, environment, profile)
        else:
            paths = _apart_from_other_sessions(environment)
        return Confinement(paths=paths, network=None, directory=directory)

    def _sandboxed(
        self, driver: SandboxDriver, target: Target, profile: Profile | None, request: Json
    ) -> Json:
        given = request["environment"]
        access = (
            provider_access(profile, given, self._environ) if profile else ProviderAccess(given)
        )
        programs = [*_command_files(profile), *filter(None, [self._environ.get("MJ_ADAPTERS_DIR")])]
        confinement = driver.confinement(
            request["directory"],
            [*programs, *target.readable_paths],
            given.get("PATH"),
            [*access.hosts, *target.allowed_hosts],
            access.routes,
        )
        for source in request["sources"]:
            confinement["paths"].setdefault(source, "hidden")
        environment = driver.variables() | access.environment
        return {**request, "environment": environment, "confinement": confinement}

    def _here(
        self, config: Config, environment: Environment, profile: Profile | None
    ) -> dict[str, Access]:
        """Other instances' directories are hidden too, where they are in the usual place."""
        own, home = self._locations, self._locations.home
        usual = {name: value for name, value in self._environ.items() if not name.startswith("MJ_")}
        instances = own, Locations.find(usual)
        # If it were missing, the agent could make it and write its own settings.
        with suppress(OSError):
            os.makedirs(own.config_dir, exist_ok=True)
        assert environment.checkout is not None
        needed = [environment.checkout["root"], *environment.sources, own.cache_dir]
        paths: dict[str, Access] = dict.fromkeys([*_beside_settings(own.config_dir)], "write")
        paths |= dict.fromkeys(
            [*_command_files(profile), os.path.dirname(own.session_socket)], "read"
        )
        paths |= dict.fromkeys(needed, "write")
        github = config.github
        hidden = [
            *(each.data_dir for each in instances),
            *(each.config_dir for each in instances),
            *(own.socket, own.token_file, own.secrets_file, own.monitor_socket),
            *(f"{own.cache_dir}/mirrors", config.phone.tls_key, github.session_token_path),
            github.app and github.app.private_key_path,
        ]
        paths |= {each: "hidden" for each in hidden if each and not is_under(home, each)}
        return paths | _apart_from_other_sessions(environment)


def _apart_from_other_sessions(environment: Environment) -> dict[str, Access]:
    return {
        environment.workers_directory: "hidden",
        os.path.dirname(environment.directory): "hidden",
        environment.directory: "write",
    }


def _beside_settings(directory: str) -> list[str]:
    """The person's own files there, such as a script."""
    names = os.listdir(directory) if os.path.isdir(directory) else []
    return [
        f"{directory}/{each}" for each in names if not any(map(each.__contains__, _OWN_SETTINGS))
    ]


def _command_files(profile: Profile | None) -> list[str]:
    words = (profile and profile.command) or ()
    return [each for each in words if os.path.isabs(each) and os.path.isfile(each)]
