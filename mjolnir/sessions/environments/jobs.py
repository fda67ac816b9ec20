"""Running the worker's jobs where a session's checkout is, or on the daemon's own machine."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from mjolnir.model.session import Environment
from mjolnir.protocol.frames import Json
from mjolnir.relay.jobs import Sink, Source, run_job
from mjolnir.targets.driver import TargetDriver
from mjolnir.targets.kinds import Targets
from mjolnir.targets.site import TargetSite
from mjolnir.worker.checkout.login import GitLogin

_REACHING_REMOTES = ("prepare", "pack", "push", "push_saved", "publication")


class Jobs:
    def __init__(
        self,
        targets: Targets,
        umask: int,
        git_login: Callable[[Sequence[str]], Awaitable[GitLogin | None]],
    ) -> None:
        self._git_login = git_login
        self._targets = targets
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
        return await run_job(
            self.driver_of(environment).spawn,
            name,
            request,
            source=source,
            sink=sink,
            progress=progress,
        )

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
    ) -> Json:
        """On a bare target, which needs no environment."""
        return await run_job(self._targets.at(site).spawn, name, request, source=source)
