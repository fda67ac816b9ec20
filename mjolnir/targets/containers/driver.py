"""An environment in a container of its own, on this machine or an SSH host."""

from collections.abc import Awaitable, Callable, Sequence

from attrs import evolve, frozen
from twisted.internet.interfaces import IProcessProtocol, IProtocol

from mjolnir.image import DEFAULT_IMAGE
from mjolnir.model.errors import Conflict, Refusal, Unavailable
from mjolnir.targets.containers.apple import Apple
from mjolnir.targets.containers.docker import Docker
from mjolnir.targets.containers.engine import Engine
from mjolnir.targets.containers.images import Images
from mjolnir.targets.containers.manager import ContainerManager
from mjolnir.targets.containers.podman import Podman
from mjolnir.targets.containers.storage import WORKSPACE
from mjolnir.targets.containers.streams import ANNOUNCE, WaitUntilInside
from mjolnir.targets.download_cache import DownloadCache
from mjolnir.targets.driver import Directories
from mjolnir.targets.machine import Machine, require_version
from mjolnir.targets.site import Health, TargetSite
from mjolnir.targets.worker_code import WorkerCode, WorkerProgram

_ENGINES: dict[str, Callable[[Machine], Engine]] = {
    "podman": Podman,
    "docker": Docker,
    "apple-container": Apple,
}
_SHELL = 'cd "$1" && exec "$(command -v bash || echo sh)"'
_LOSS_WARNING = (
    f"Everything outside {WORKSPACE} is lost: installed packages, temporary files, and changes to "
    "copy-on-write mounts. Running processes end."
)


@frozen
class UpgradePreview:
    source_container_id: str
    current_image: str
    current_image_id: str
    target_image: str
    # None until the host has the image.
    target_image_id: str | None
    # Whether replacing the container could give it another image.
    available: bool
    retained_mounts: tuple[str, ...]
    warning: str


class ContainerDriver:
    def __init__(
        self, host: Machine, site: TargetSite, program: Callable[[], Awaitable[WorkerProgram]]
    ) -> None:
        self._site = site
        self._engine = _ENGINES[site.target.kind](host)
        self._images = Images(self._engine, site.target)
        self._manager = ContainerManager(self._engine, self._images, site)
        self._inside = _Inside(self._engine, site.name, self._manager)
        self._worker_code = WorkerCode(self._inside, program, f"{WORKSPACE}/programs")

    async def check(self) -> Health:
        health = Health()
        try:
            await require_version(self._engine.host, self._engine.program)
            health = await self._engine.health()
            await self._images.check(self._manager.image)
        except Refusal as refusal:
            return evolve(health, problem=str(refusal))
        return health

    async def directories(self) -> Directories:
        return Directories(f"{WORKSPACE}/checkouts", f"{WORKSPACE}/workers", None)

    async def provision(self, progress: Callable[[str], None]) -> None:
        await self._manager.provide(progress)
        self._worker_code.forget()
        await self._worker_code.install()

    async def spawn(self, job: str, protocol: IProcessProtocol) -> None:
        await self._worker_code.spawn(job, protocol)

    async def connect(self, socket_path: str, protocol: IProtocol) -> None:
        await self._worker_code.connect(socket_path, protocol)

    async def release(self) -> None:
        self._worker_code.forget()
        await self._manager.remove()

    def terminal(self, directory: str) -> list[str]:
        return self._inside.terminal(["sh", "-c", _SHELL, "sh", directory])

    async def download_cache(self) -> DownloadCache:
        return DownloadCache(self._engine.host, self._inside.command([]), "/")

    async def build(
        self, packed: bytes, options: Sequence[str], progress: Callable[[str], None]
    ) -> None:
        """Make the site's image from a tar of `Dockerfile` and `context`."""
        await self._images.build(self._manager.image, packed, options, progress)

    async def preview_upgrade(self, image: str | None) -> UpgradePreview:
        """It changes nothing, and pulls nothing."""
        reference = image or DEFAULT_IMAGE
        container = await self._manager.replaceable()
        if container is None:
            raise Conflict("this session's container is being created again; try again shortly")
        cached = await self._images.cached(reference)
        is_current = cached is not None and cached.id == container.image_id
        return UpgradePreview(
            source_container_id=container.id,
            current_image=container.image,
            current_image_id=container.image_id,
            target_image=reference,
            target_image_id=cached.id if cached else None,
            available=not is_current or self._images.is_refreshed(reference),
            retained_mounts=(WORKSPACE, *(mount.destination for mount in self._site.mounts)),
            warning=_LOSS_WARNING,
        )

    async def replace(self, image: str | None, progress: Callable[[str], None]) -> None:
        """Move the workspace to a container of this image, unless it is in one.

        Nothing is removed until the image has been pulled and tried. Afterwards the stored site
        should name it, since that is what a lost container is created from.
        """
        await self._manager.replace(image or DEFAULT_IMAGE, progress)


@frozen
class _Inside:
    """The container as a machine. It is looked into only when it cannot be entered."""

    _engine: Engine
    _name: str
    _manager: ContainerManager

    async def spawn(self, argv: Sequence[str], protocol: IProcessProtocol) -> None:
        try:
            await self._enter(argv, protocol)
        except Unavailable:
            await self._manager.revive()
            await self._enter(argv, protocol)

    def terminal(self, argv: Sequence[str]) -> list[str]:
        return self._engine.host.terminal(self.command(argv, "--tty"))

    async def _enter(self, argv: Sequence[str], protocol: IProcessProtocol) -> None:
        waiting = WaitUntilInside(protocol)
        await self._engine.host.spawn(self.command([*ANNOUNCE, *argv]), waiting)
        await waiting.entered

    def command(self, argv: Sequence[str], *options: str) -> list[str]:
        engine = self._engine
        options = ("--interactive", *options, *engine.exec_options)
        return [engine.program, "exec", *options, self._name, *argv]
