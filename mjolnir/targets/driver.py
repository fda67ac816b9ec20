"""What a target must do for one environment. Everything else there is the worker's code."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from twisted.internet.interfaces import IProcessProtocol, IProtocol

from mjolnir.targets.site import Health


class Directories(NamedTuple):
    """Absolute paths, as the target spells them."""

    checkouts: str
    workers: str
    # For installed adapters. None leaves the choice to the worker.
    cache: str | None


class TargetDriver(Protocol):
    """One kind of target. Every method can be repeated, since a crash can cut any short.

    Each raises Unavailable while the target cannot be reached, which says nothing of what is there.
    """

    async def check(self) -> Health:
        """Whether environments could be made here. It makes nothing, and raises nothing."""

    async def directories(self) -> Directories:
        """It makes nothing."""

    async def provision(self, progress: Callable[[str], None]) -> None:
        """Make it ready to spawn."""

    async def spawn(self, job: str, protocol: IProcessProtocol) -> None:
        """Run one of the worker's jobs, as `Machine.spawn` would."""

    async def connect(self, socket_path: str, protocol: IProtocol) -> None:
        """Reach a worker, first starting a container that has merely stopped.

        Raises NoWorker only when it is certain that none is listening, and TargetMissing, with
        the reason, only when it is certain that the environment's files are gone.
        """

    async def release(self) -> None:
        """Give back all that `provision` took, even if only some of it is there."""

    def terminal(self, directory: str) -> list[str]:
        """A command for the daemon's machine that opens a shell there."""
