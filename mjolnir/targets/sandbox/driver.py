"""A session's sandbox. Its worker runs outside, and whatever reads the checkout runs inside."""

import glob
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence

from attrs import frozen
from twisted.internet.interfaces import IProcessProtocol, IProtocol

from mjolnir.concurrency import InThread
from mjolnir.confinement import bubblewrap, seatbelt
from mjolnir.confinement.request import harmless, own_command
from mjolnir.confinement.rules import rules_for
from mjolnir.locations import Locations
from mjolnir.model.errors import Refusal, Unavailable
from mjolnir.protocol.launch import Access, Confinement, Network, ProviderRoute
from mjolnir.system.directories import remove
from mjolnir.targets.download_cache import DownloadCache
from mjolnir.targets.driver import Directories
from mjolnir.targets.local import LocalDriver
from mjolnir.targets.machine import Machine, require_version, run
from mjolnir.targets.sandbox.visible import machine_paths, manager_variables
from mjolnir.targets.site import Health, TargetSite

REGISTRIES = (
    *("pypi.org", "files.pythonhosted.org", "conda.anaconda.org", "repo.anaconda.com"),
    *("registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "jsr.io", "npm.jsr.io"),
    *("crates.io", "index.crates.io", "static.crates.io", "proxy.golang.org", "sum.golang.org"),
    *("rubygems.org", "index.rubygems.org", "repo.maven.apache.org", "repo1.maven.org"),
    *("plugins.gradle.org", "api.nuget.org", "repo.packagist.org", "repo.hex.pm", "pub.dev"),
)

# They run nothing of the checkout's, or else confine it themselves.
_JOBS_OUTSIDE = ("start", "stop", "remove", "install", "check")
# They may write to the worker's directory, since none runs Git as an agent has configured it.
_JOBS_OF_THE_WORKER = (
    "stage_home",
    "attachments_put",
    "restore_home",
    "restore",
    "conversation_gather",
    "conversation_restore",
)
_OF_THE_PROXY = ("http_proxy", "https_proxy", "no_proxy", "ssl_cert_file", "ssl_cert_dir")


@frozen
class SandboxDriver:
    _machine: Machine
    _local: LocalDriver
    _in_thread: InThread
    _locations: Locations
    _environ: Mapping[str, str]
    _site: TargetSite

    async def check(self) -> Health:
        try:
            prefix = await self._in_thread(self._prefix, {})
            if sys.platform != "darwin":
                await require_version(self._machine, "bwrap")
            tried = await run(self._machine, [*prefix, sys.executable, "-I", "-S", "-c", ""])
            tried.checked("make a sandbox, for which Linux must allow bubblewrap user namespaces")
        except Refusal as refusal:
            return Health(str(refusal))
        return await self._local.check()

    async def directories(self) -> Directories:
        root = self._root
        return Directories(f"{root}/checkouts", f"{root}/workers", self._locations.cache_dir)

    async def provision(self, progress: Callable[[str], None]) -> None:
        await self._in_thread(self._make_directories)

    async def spawn(self, job: str, protocol: IProcessProtocol) -> None:
        if job in _JOBS_OUTSIDE:
            await self._local.spawn(job, protocol)
            return
        argv = await self._local.command(job)
        access: Access = "write" if job in _JOBS_OF_THE_WORKER else "read"
        own = {self._root: access, argv[-2]: "read", **self._own_paths()}
        await self._machine.spawn([*await self._in_thread(self._prefix, own), *argv], protocol)

    async def connect(self, socket_path: str, protocol: IProtocol) -> None:
        await self._local.connect(socket_path, protocol)

    async def release(self) -> None:
        await self._in_thread(self._remove_if_empty)

    def terminal(self, directory: str) -> list[str]:
        """Git there would run what the agent has configured, so this too is inside. It blocks."""
        archive = str(self._local.archive)
        prefix = self._prefix({archive: "read", **self._own_paths()})
        shell = self._local.terminal(directory)
        return [*prefix, *own_command(archive, "terminal"), *shell]

    def confinement(
        self,
        directory: str,
        readable: Iterable[str],
        search_path: str | None,
        hosts: Sequence[str],
        routes: Sequence[ProviderRoute],
    ) -> Confinement:
        """For the agent, the scripts and the checks of the worker in `directory`. It blocks."""
        paths: dict[str, Access] = dict.fromkeys(readable, "read")
        outer = {k: v for k, v in self._environ.items() if k.lower() in _OF_THE_PROXY}
        network = Network(
            hosts=[*REGISTRIES, *hosts],
            routes=list(routes),
            environment=outer,
            bubblewrap="" if sys.platform == "darwin" else self._bubblewrap(),
        )
        paths |= self._paths(search_path) | self._own_paths()
        return Confinement(paths=paths, network=network, directory=directory)

    async def download_cache(self) -> DownloadCache:
        prefix = await self._in_thread(self._prefix, self._own_paths())
        return DownloadCache(self._machine, prefix, f"{self._root}/home")

    def variables(self) -> dict[str, str]:
        """Its own home holds its caches. It blocks."""
        own = {"HOME": f"{self._root}/home", "TMPDIR": f"{self._root}/tmp"}
        return manager_variables(self._locations.home, self._environ) | own

    @property
    def _root(self) -> str:
        """The same for each of a session's environments, so that its checkout keeps its path."""
        return f"{self._locations.sandboxes_dir}/{self._site.name.rpartition('-')[0]}"

    def _own_paths(self) -> dict[str, Access]:
        own: dict[str, Access] = {f"{self._locations.cache_dir}/harnesses": "read"}
        return own | {f"{self._root}/{name}": "write" for name in ("checkouts", "home", "tmp")}

    def _paths(self, search_path: str | None = None) -> dict[str, Access]:
        where = self._locations
        private = (where.data_dir, where.config_dir, f"{where.cache_dir}/mirrors")
        return machine_paths(where.home, search_path or self._environ.get("PATH", ""), private)

    def _prefix(self, own: Mapping[str, Access]) -> list[str]:
        """For a command that needs no network."""
        rules = rules_for({**self._paths(), **own}, otherwise="hidden")
        variables = (f"{k}={v}" for k, v in (harmless(self._environ) | self.variables()).items())
        if sys.platform == "darwin":
            return ["/usr/bin/env", "-i", *variables, *seatbelt.sandbox(rules, None)]
        return ["/usr/bin/env", "-i", *variables, *bubblewrap.sandbox(self._bubblewrap(), rules)]

    def _bubblewrap(self) -> str:
        if not (program := shutil.which("bwrap", path=self._environ.get("PATH"))):
            raise Unavailable("bubblewrap is not installed, or `bwrap` is not on the daemon's PATH")
        return program

    def _make_directories(self) -> None:
        for name in ("checkouts", "workers", "home", "tmp"):
            os.makedirs(f"{self._root}/{name}", exist_ok=True)

    def _remove_if_empty(self) -> None:
        """A checkout that is there still is of the session's next environment."""
        session = os.path.basename(self._root).removeprefix("mj-")
        if not glob.glob(f"{glob.escape(self._root)}/checkouts/{session}*"):
            remove(self._root)
