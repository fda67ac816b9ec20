"""What the rest of this package needs from an SSH client."""

from collections.abc import Callable
from typing import Protocol

from mjolnir.model.errors import Unavailable
from mjolnir.targets.ssh.command import RemoteCommand


class ConnectionFull(Unavailable):
    """The host allows no more commands on this connection. This one did not start."""


class SshConnection(Protocol):
    async def start(self, command: RemoteCommand) -> None:
        """Return once it is running."""

    async def close(self) -> None:
        """It ends every command, and can be repeated."""


class SshClient(Protocol):
    async def connect(self, lost: Callable[[], None]) -> SshConnection:
        """Log in. `lost` is called when the connection ends, for whatever reason."""
