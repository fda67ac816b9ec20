"""Building the description of a profile's agent that a worker is started with."""

from collections.abc import Callable

from attrs import frozen

from mjolnir.config import Config, Profile, Target
from mjolnir.harnesses import HARNESSES
from mjolnir.model.errors import Conflict
from mjolnir.model.session import Environment
from mjolnir.protocol import Json
from mjolnir.sessions.configuration import Configuration, variables
from mjolnir.sessions.environments.confinement import Confinements
from mjolnir.sessions.environments.jobs import Jobs
from mjolnir.sessions.environments.logins import staged_home
from mjolnir.sessions.session import Session
from mjolnir.targets.site import TargetSite

Progress = Callable[[str], None]


@frozen
class Agents:
    """A description holds secrets, so it goes only to a job's standard input."""

    _configuration: Configuration
    _jobs: Jobs
    _confinements: Confinements

    async def describe(
        self,
        config: Config,
        profile: Profile,
        target: Target | None,
        environment: Environment | None,
        progress: Progress | None = None,
    ) -> Json:
        """It installs the agent's adapter first, if that has not been done."""
        additions, executable = variables(config, profile, target), None
        if profile.command is None and profile.kind != "shell":
            cache = (await self._jobs.driver_of(environment).directories()).cache
            request: Json = {"harness": profile.kind, "cache": cache, "environment": additions}
            site = environment and TargetSite.from_json(environment.site)
            request["with_node"] = bool(site and not site.is_here and site.target.kind != "sandbox")
            found = await self._jobs.run(environment, "install", request, progress=progress)
            executable = found["executable"]
            additions |= found.get("environment", {})
        return {
            "harness": profile.kind,
            "command": profile.command,
            "executable": executable,
            "harness_options": dict(profile.harness_options),
            "home": profile.home,
            "home_variable": profile.home_variable,
            "environment": additions,
            "extra_roots": [],
            "unconstrained": target is not None and target.permissions == "yolo",
            "jev": config.jev.enabled,
            "continuation": config.continuation.enabled,
        }

    async def of_session(
        self, session: Session, progress: Progress | None = None
    ) -> tuple[Profile, Json]:
        record, environment = session.record, session.environment
        assert environment.checkout is not None
        config = await self._configuration.latest_usable()
        profile = _profile(config, record.profile_id, record.harness_kind)
        target = config.targets.get(record.target_id)
        siblings = [each for each in environment.checkout["repositories"] if not each["primary"]]
        agent = await self.describe(config, profile, target, environment, progress)
        if not self._jobs.is_here(environment):
            agent["home"] = home = staged_home(environment, session.id, profile)
            agent["environment"] |= HARNESSES[profile.kind].staged_environment(home) if home else {}
        agent["unconstrained"] |= not TargetSite.from_json(environment.site).is_bare
        helper = record.helper
        read_only = helper is not None and helper.read_only
        is_recorded = helper is None and bool(environment.checkout["repositories"])
        launch = {
            **agent,
            "directory": environment.worker_directory(session.id),
            "cwd": (helper and helper.directory) or environment.checkout["cwd"],
            "unconstrained": agent["unconstrained"] and not read_only,
            "read_only": read_only,
            "continuation": agent["continuation"] and helper is None,
            "own_subagents": record.options.subagents.mode == "native",
            "extra_roots": [each["path"] for each in siblings],
            "checkout_root": environment.directory if environment.checkout["managed"] else None,
            "recorded_checkout": environment.checkout if is_recorded else None,
            "sources": environment.sources,
            "copied": () if helper else record.project.copy,
        }
        return profile, await self._confinements.confine(config, environment, profile, launch)

    async def check(self, session: Session, profile_id: str, kind: str) -> None:
        """Fail now, while nothing has been stopped, if this profile's agent cannot be had."""
        config = await self._configuration.current()
        profile = _profile(config, profile_id, kind)
        await self.describe(config, profile, None, session.environment, session.report)


def _profile(config: Config, profile_id: str, kind: str) -> Profile:
    profile = config.profiles.get(profile_id)
    if profile is None or profile.kind != kind:
        raise Conflict(f"the configuration no longer has a {kind} profile {profile_id!r}")
    return profile
