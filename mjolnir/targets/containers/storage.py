"""Where a container's workspace is kept."""

import posixpath
from collections.abc import Sequence
from typing import Protocol

from attrs import frozen

from mjolnir.model.errors import Unavailable
from mjolnir.targets.containers.docker import bind
from mjolnir.targets.containers.engine import LABEL, LAYOUT_VERSION, Engine
from mjolnir.targets.machine import Completed, Machine, run
from mjolnir.targets.site import TargetSite

WORKSPACE = "/workspace"

_MARK = "mjolnir-directory:"


class ContainerStorage(Protocol):
    """What keeps a workspace when its container goes. Every method can be repeated."""

    @property
    def description(self) -> str: ...

    async def make(self) -> Sequence[str]:
        """The options that mount it."""

    async def exists(self) -> bool: ...

    async def remove(self) -> None: ...


def storage_of(engine: Engine, site: TargetSite) -> ContainerStorage | None:
    """None if the workspace is in the container's own layer."""
    match site.target.workspace_storage.kind:
        case "podman-volume":
            return _Volume(engine, site.name)
        case "host-helper":
            path = posixpath.join(site.machine.workspace_prefix, site.name)
            return _HostDirectory(engine.host, path)
        case "container-layer":
            return None


@frozen
class _Volume:
    _engine: Engine
    _name: str

    @property
    def description(self) -> str:
        return f"the volume {self._name}"

    async def make(self) -> Sequence[str]:
        if not self._engine.makes_volumes and not await self.exists():
            label = f"{LABEL}={LAYOUT_VERSION}"
            made = await self._engine.call("volume", "create", "--label", label, self._name)
            made.checked(f"create {self.description}")
        return ["--volume", f"{self._name}:{WORKSPACE}"]

    async def exists(self) -> bool:
        return await self._engine.has_volume(self._name)

    async def remove(self) -> None:
        removed = await self._engine.call("volume", "rm", self._name)
        if removed.status != 0 and await self.exists():
            removed.checked(f"remove {self.description}")


@frozen
class _HostDirectory:
    _host: Machine
    # If it is relative, it starts at the host's home.
    _path: str

    @property
    def description(self) -> str:
        return f"the directory {self._path}"

    async def make(self) -> Sequence[str]:
        made = await self._shell(f'umask 077; mkdir -p "$d" && printf "{_MARK}%s\\n" "$d"')
        path = made.checked(f"create {self.description}").partition(_MARK)[2].partition("\n")[0]
        return bind(path, WORKSPACE, "relabel=private")

    async def exists(self) -> bool:
        # `test` says the same of a directory that may not be looked into as of a missing one.
        listed = await self._shell('LC_ALL=C ls -d "$d"')
        if listed.status != 0 and "No such file" not in listed.stderr:
            raise Unavailable(f"could not look for {self.description}: {listed.complaint}")
        return listed.status == 0

    async def remove(self) -> None:
        # Under rootless Podman, some files may belong to the container's other users.
        removed = await self._shell('rm -rf "$d" || podman unshare rm -rf "$d"')
        removed.checked(f"remove {self.description}")

    async def _shell(self, script: str) -> Completed:
        resolve = "case $1 in /*) d=$1 ;; *) d=${HOME:?}/$1 ;; esac"
        return await run(self._host, ["sh", "-c", f"{resolve}; {script}", "sh", self._path])
