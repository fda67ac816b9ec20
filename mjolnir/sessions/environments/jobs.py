"""Running the worker's jobs where a session's checkout is, or on the daemon's own machine."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from attrs import evolve

from mjolnir.model.session import Environment
from mjolnir.protocol import Json
from mjolnir.protocol.checkouts import GitLogin
from mjolnir.protocol.launch import Confinement
from mjolnir.relay.jobs import Sink, Source, run_job
from mjolnir.sessions.configuration import Configuration
from mjolnir.sessions.environments.confinement import Confinements
from mjolnir.system.worker_directory import HOME
from mjolnir.targets.driver import TargetDriver
from mjolnir.targets.kinds import Targets
from mjolnir.targets.site import TargetSite

_READING_A_SOURCE = ("read_project", "pack_build")
_REACHING_REMOTES = (
    *("prepare", "pack", "push", "push_saved", "publication"),
    *("base_find", "base_send", "base_advance", "base_push"),
)
# Any other job that is given a checkout runs Git there, and so whatever the agent has configured.
_RUNNING_NOTHING_CONFIGURED = ("restore", "fetch", "put", "git_directories")


class Jobs:
    def __init__(
        self,
        targets: Targets,
        configuration: Configuration,
        confinements: Confinements,
        umask: int,
        git_login: Callable[[Sequence[str]], Awaitable[GitLogin | None]],
    ) -> None:
        self._git_login = git_login
        self._targets = targets
        self._configuration = configuration
        self._confinements = confinements
        self._umask = umask

    async def run(
        self,
        environment: Environment | None,
        name: str,
        request: Mapping[str, Any],
        *,
        source: Source | None = None,
        sink: Sink | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> Json:
        """With no environment it runs here. What it writes gets the user's own umask."""
        request = {"umask": self._umask, **request}
        if name in _REACHING_REMOTES and (environment is None or self.is_here(environment)):
            repositories = (request.get("checkout") or request)["repositories"]
            remotes = [each.get("origin") or each["source"] for each in repositories]
            request["git_login"] = await self._git_login(remotes)
        elif name in _READING_A_SOURCE:
            request["git_login"] = await self._git_login([request["source"]])
        return await run_job(
            self.driver_of(environment).spawn,
            name,
            request,
            source=source,
            sink=sink,
            progress=progress,
            confinement=await self._hiding(environment, name, request),
        )

    async def _hiding(
        self, environment: Environment | None, name: str, request: Mapping[str, Any]
    ) -> Confinement | None:
        """The agent's own view, for a job that may run a filter or a hook of the agent's."""
        if environment is None or "checkout" not in request or name in _RUNNING_NOTHING_CONFIGURED:
            return None
        config = await self._configuration.latest_usable()
        environment = evolve(environment, checkout=request["checkout"])
        scratch = environment.workers_directory
        hiding = await self._confinements.hiding(config, environment, None, scratch)
        if hiding and (conversation := request.get("native")):
            # A private home is named from the worker's directory, whose socket must stay hidden.
            root, is_home = conversation["root"], conversation["files"] == [f"{HOME}/**"]
            hiding["paths"][f"{root}/{HOME}" if is_home else root] = "read"
        if hiding and (history := request.get("history")):
            # The history covers a private home, even one that holds no conversation yet.
            home = f"{history.rpartition('/')[0]}/{HOME}"
            hiding["paths"][history] = hiding["paths"][home] = "read"
        return hiding

    def driver_of(self, environment: Environment | None) -> TargetDriver:
        return self._targets.local if environment is None else self._targets.of(environment)

    def is_here(self, environment: Environment) -> bool:
        return self.driver_of(environment) is self._targets.local

    async def run_at(
        self,
        site: TargetSite,
        name: str,
        request: Mapping[str, Any],
        *,
        source: Source | None = None,
        sink: Sink | None = None,
    ) -> Json:
        """On a bare target, which needs no environment."""
        return await run_job(self._targets.at(site).spawn, name, request, source=source, sink=sink)
