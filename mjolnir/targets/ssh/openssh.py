"""The user's own `ssh`, with their configuration, agent and jump hosts."""

import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress

from twisted.internet.protocol import ProcessProtocol

from mjolnir.model.errors import Unavailable
from mjolnir.targets.machine import Machine
from mjolnir.targets.ssh.command import RemoteCommand, shell_line
from mjolnir.targets.ssh.interfaces import ConnectionFull
from mjolnir.targets.ssh.options import Option

# ssh keeps the first value that it reads, so these outrank the user's and `_DEFAULTS` do not.
_VERIFY = ("StrictHostKeyChecking=yes", "NoHostAuthenticationForLocalhost=no")
_ALWAYS = (*_VERIFY, "RemoteCommand=none", "ClearAllForwardings=yes", "ControlPersist=no")
_UNATTENDED = ("BatchMode=yes", "LogLevel=ERROR", "PermitLocalCommand=no")
_DEFAULTS = ("ConnectTimeout=15", "ServerAliveInterval=15", "ServerAliveCountMax=3")
# A socket's path holds 103 bytes on macOS, of which ssh needs 17. It expands `%` and `$`.
_FIT_FOR_SOCKETS = re.compile(r"[\w/.-]{1,64}", re.ASCII)
_QUOTED_CHARACTERS = 500


class OpenSsh:
    def __init__(
        self, local: Machine, host: str, options: Sequence[Option], state_directory: str
    ) -> None:
        self._local = local
        self._host = host
        self._arguments = [argument for option in options for argument in option.arguments]
        self._state_directory = state_directory

    async def connect(self, lost: Callable[[], None]) -> "_Master":
        """The master's command waits on a pipe from the daemon, so it ends if that is killed."""
        wait = ["sh", "-c", "read -r line"]
        holding_command = RemoteCommand(self._host, wait, ProcessProtocol(), lambda *_: None)
        master = _Master(self, holding_command, self._private_directory())
        try:
            await self.run(holding_command, master.socket, "ControlMaster=yes")
        except BaseException:
            await master.close()
            raise
        holding_command.when_ended(lost)
        return master

    async def run(self, command: RemoteCommand, socket: str = "none", *settings: str) -> None:
        """With no socket, the command has a connection to itself."""
        argv = self._argv("-T", socket, (*settings, *_UNATTENDED), command.line)
        await self._local.spawn(argv, command)
        try:
            await command.started
        except Unavailable as error:
            raise _explained(str(error)) from None

    def terminal(self, argv: Sequence[str]) -> list[str]:
        return self._argv("-t", "none", (), f"exec {shell_line(argv)}")

    def _argv(self, tty: str, socket: str, settings: Sequence[str], line: str) -> list[str]:
        ours = [f"-o{setting}" for setting in (*settings, "ControlMaster=no", *_ALWAYS)]
        defaults = [f"-o{setting}" for setting in _DEFAULTS]
        return ["ssh", tty, "-S", socket, *ours, *self._arguments, *defaults, self._host, line]

    def _private_directory(self) -> str:
        try:
            if not _FIT_FOR_SOCKETS.fullmatch(self._state_directory):
                # Not TMPDIR, which can itself be long.
                return tempfile.mkdtemp(prefix="mj-ssh-", dir="/tmp")
            directory = os.path.join(self._state_directory, f"ssh-{secrets.token_hex(4)}")
            os.makedirs(directory, mode=0o700)
        except OSError as error:
            raise Unavailable(f"there is nowhere to keep a control socket: {error}") from error
        return directory


class _Master:
    def __init__(self, ssh: OpenSsh, holding_command: RemoteCommand, directory: str) -> None:
        self._ssh = ssh
        self._holding_command = holding_command
        self._directory = directory
        self.socket = os.path.join(directory, "ctl")

    async def start(self, command: RemoteCommand) -> None:
        # Otherwise each ssh that found the master gone or full would log in by itself.
        try:
            await self._ssh.run(command, self.socket, "ProxyCommand=false")
        except Unavailable as error:
            if "exchange_identification" in str(error):
                raise Unavailable("the connection was lost") from None
            raise

    async def close(self) -> None:
        if self._holding_command.transport is not None:
            self._holding_command.abandon()
            await self._holding_command.finished()
        with suppress(FileNotFoundError):
            shutil.rmtree(self._directory)


def _explained(said: str) -> Unavailable:
    if "Session open refused by peer" in said:
        return ConnectionFull(
            "it allows no second session on a connection; set MJ_SSH_CONTROL_MASTER=0"
        )
    if "REVOKED HOST KEY" in said:
        return Unavailable("its host key is revoked")
    if "IDENTIFICATION HAS CHANGED" in said:
        entry = re.search(r"Offending .* key in (.*\d)", said)
        return Unavailable(f"its host key has changed from that in {entry[1] if entry else 'file'}")
    if "Host key verification failed" in said:
        return Unavailable("its host key is not known; verify it and add it to known_hosts")
    return Unavailable(" ".join(said.split())[-_QUOTED_CHARACTERS:])
