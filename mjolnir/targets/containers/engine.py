"""What is asked of a container engine, through its command on the engine's host."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import ClassVar

from attrs import frozen

from mjolnir.targets.machine import Completed, Machine, run
from mjolnir.targets.site import Health, Mount, Size

# Its value is the version of the layout inside the container.
LABEL = "dev.mjolnir.layout"
LAYOUT_VERSION = 1


@frozen
class Container:
    id: str
    is_ours: bool
    is_running: bool
    image: str
    image_id: str


@frozen
class Image:
    id: str
    architectures: tuple[str, ...]


@frozen
class Engine(ABC):
    """A container engine. Each method raises Unavailable if the engine does not answer."""

    host: Machine

    program: ClassVar[str]
    # What keeps `run` from pulling an image, if anything does.
    never_pull: ClassVar[tuple[str, ...]] = ()
    # Whether `run` makes a volume that it is told to mount.
    makes_volumes: ClassVar[bool] = False
    pull_options: ClassVar[tuple[str, ...]] = ()
    exec_options: ClassVar[tuple[str, ...]] = ()
    remove_options: ClassVar[tuple[str, ...]] = ()

    async def call(self, *arguments: str) -> Completed:
        return await run(self.host, [self.program, *arguments])

    @abstractmethod
    async def health(self) -> Health: ...

    @abstractmethod
    async def container(self, name: str) -> Container | None: ...

    @abstractmethod
    async def image(self, reference: str) -> Image | None: ...

    @abstractmethod
    async def has_volume(self, name: str) -> bool: ...

    @abstractmethod
    def size_options(self, size: Size, unlimited: Collection[str]) -> Sequence[str]: ...

    @abstractmethod
    def mount_options(self, mount: Mount) -> Sequence[str]:
        """They leave the source safe from whatever runs in the container."""
