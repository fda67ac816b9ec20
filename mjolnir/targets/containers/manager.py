"""Making, reviving, replacing and removing one environment's container."""

import posixpath
from collections.abc import Callable, Sequence

from twisted.internet.defer import Deferred, DeferredLock

from mjolnir.image import DEFAULT_IMAGE
from mjolnir.model.errors import Conflict, Failed, Invalid, TargetMissing, Unavailable
from mjolnir.targets.containers.engine import LABEL, LAYOUT_VERSION, Container, Engine
from mjolnir.targets.containers.images import Images
from mjolnir.targets.containers.storage import WORKSPACE, storage_of
from mjolnir.targets.machine import Completed
from mjolnir.targets.site import Mount, TargetSite

# It outlives an agent's `pkill sleep`.
_IDLE = "while sleep 86400 || [ $? -gt 128 ]; do :; done"
_TRIAL = (
    "python3 -c 'import sys; sys.exit(\"python3 is too old\" if sys.version_info < (3, 9) else 0)'"
    " && git --version"
)


class ContainerManager:
    """One container's changes, made one at a time so that a reconnect cannot undo one."""

    def __init__(self, engine: Engine, images: Images, site: TargetSite) -> None:
        self._engine = engine
        self._images = images
        self._site = site
        self._storage = storage_of(engine, site)
        self._changing = DeferredLock()
        self._creating = DeferredLock()
        self.image = site.target.image or DEFAULT_IMAGE

    async def provide(self, progress: Callable[[str], None]) -> None:
        for mount in self._site.mounts:
            _check(mount)
        async with self._changing:
            # Usually the image is there and the container is not, and one call does it.
            if self._engine.never_pull and not self._images.is_refreshed(self.image):
                progress("Starting the container")
                if (await self._create()).status == 0:
                    return
            if container := await self._find():
                await self._start(container)
            else:
                await self._images.ensure(self.image, progress)
                progress("Starting the container")
                (await self._create()).checked("create the container")

    async def revive(self) -> None:
        """Have it running again, but never on an empty workspace."""
        async with self._changing:
            try:
                if container := await self._find_with_files():
                    await self._start(container)
                    return
                if await self._images.cached(self.image) is None:
                    await self._images.ensure(self.image, lambda text: None)
                (await self._create()).checked("create the container again")
            except (Failed, Conflict) as error:
                raise Unavailable(str(error)) from error

    async def replaceable(self) -> Container | None:
        """The container, unless only its workspace is left."""
        if self._storage is None:
            raise Conflict(
                "this session's workspace is in its container's own layer, which an upgrade would "
                "lose; suspend and resume the session instead"
            )
        return await self._find_with_files()

    async def replace(self, reference: str, progress: Callable[[str], None]) -> None:
        await self.replaceable()
        image = await self._images.ensure(reference, progress)
        await self._try_out(reference)
        async with self._changing:
            container = await self.replaceable()
            if container and container.image_id == image.id:
                self.image = reference
                await self._start(container)
                return
            progress("Replacing the container")
            await self._remove_container(self._site.name)
            previous, self.image = self.image, reference
            created = await self._create()
            if created.status != 0:
                self.image = previous
                await self._remove_container(self._site.name)
            created.checked("create the new container")

    async def remove(self) -> None:
        async with self._changing, self._creating:
            container = await self._engine.container(self._site.name)
            if container and not container.is_ours:
                return
            if container:
                await self._remove_container(self._site.name)
            if self._storage:
                await self._storage.remove()

    async def _find(self) -> Container | None:
        container = await self._engine.container(self._site.name)
        if container and not container.is_ours:
            raise Conflict(f"a container that is not Mjolnir's has the name {self._site.name}")
        return container

    async def _find_with_files(self) -> Container | None:
        container = await self._find()
        if self._storage and not await self._storage.exists():
            raise TargetMissing(f"{self._storage.description}, which held the workspace, is gone")
        if not self._storage and not container:
            raise TargetMissing(
                f"the container {self._site.name}, which held the workspace, is gone"
            )
        return container

    async def _start(self, container: Container) -> None:
        if not container.is_running:
            (await self._engine.call("start", self._site.name)).checked("start the container")

    async def _create(self) -> Completed:
        site, engine = self._site, self._engine
        options = ["--name", site.name]
        options += ["--label", f"{LABEL}={LAYOUT_VERSION}", "--env", f"HOME={WORKSPACE}/home"]
        options += engine.size_options(site.size, site.unlimited) if site.size else []
        options += [option for mount in site.mounts for option in engine.mount_options(mount)]
        options += await self._storage.make() if self._storage else []
        # An engine carries on when its client is ended. So a cancelled caller leaves the client to
        # finish, and `remove` waits for that and finds what it made.
        created: Deferred[Completed] = Deferred()
        self._creating.run(self._run, options, self.image, _IDLE).chainDeferred(created)
        return await created

    async def _try_out(self, reference: str) -> None:
        """In a container that removes itself if it is forgotten.

        It is detached, because Podman 4.3 can take 20 s to notice that an attached one has ended.
        """
        name, doing = (
            f"{self._site.name}.trial",
            f"use {reference}, which needs Python 3.9+ and Git",
        )
        await self._remove_container(name)
        (await self._run(["--rm", "--name", name], reference, "sleep 300")).checked(doing)
        tried = await self._engine.call("exec", name, "sh", "-c", _TRIAL)
        await self._remove_container(name)
        tried.checked(doing)

    async def _run(self, options: Sequence[str], reference: str, script: str) -> Completed:
        # Always as root, since a workspace outlives an image and so cannot belong to its user.
        always = ["--user", "0:0", *self._engine.never_pull, *self._images.platform_options]
        command = ["--entrypoint", "sh", reference, "-c", script]
        return await self._engine.call("run", "--detach", "--init", *options, *always, *command)

    async def _remove_container(self, name: str) -> None:
        removed = await self._engine.call("rm", "--force", *self._engine.remove_options, name)
        if removed.status != 0 and await self._engine.container(name):
            removed.checked("remove the container")


def _check(mount: Mount) -> None:
    for path in (mount.source, mount.destination):
        # An engine would take a relative source for the name of a volume.
        if not path.startswith("/") or "\0" in path:
            raise Invalid(f"a mount needs absolute paths, and {path!r} is not one")
    top = posixpath.normpath(mount.destination).lstrip("/").partition("/")[0]
    if f"/{top}" in ("/", WORKSPACE):
        raise Invalid(f"a mount at {mount.destination!r} would cover the session's {WORKSPACE}")
