"""What a target must do. Everything else that happens there is the worker's code."""

from typing import NamedTuple, Protocol

from twisted.internet.interfaces import IProcessProtocol, IProtocol


class Directories(NamedTuple):
    """Where things go, as the target spells them."""

    checkouts: str
    workers: str
    # For installed adapters. None leaves the choice to the worker.
    cache: str | None


class Target(Protocol):
    """Every method can be repeated, since any of them can be cut short by a crash."""

    @property
    def directories(self) -> Directories: ...

    async def provision(self) -> None:
        """Make it ready to spawn."""

    async def spawn(self, job: str, protocol: IProcessProtocol) -> None:
        """Run one of the worker's jobs. Its transport is a consumer and a producer."""

    async def connect(self, socket_path: str, protocol: IProtocol) -> None:
        """Reach a worker. Raises NoWorker only when it is certain that none is listening."""

    async def release(self) -> None:
        """Give back what `provision` took."""
