"""An SSH host as a `Machine`, whichever client reaches it."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from twisted.internet.interfaces import IProcessProtocol

from mjolnir import config
from mjolnir.concurrency import Tasks
from mjolnir.model.errors import Unavailable
from mjolnir.targets.machine import Machine, run
from mjolnir.targets.ssh.command import RemoteCommand
from mjolnir.targets.ssh.dial_limit import DialLimit
from mjolnir.targets.ssh.interfaces import SshClient
from mjolnir.targets.ssh.openssh import OpenSsh
from mjolnir.targets.ssh.options import Option, options_of
from mjolnir.targets.ssh.pool import Pool

# sshd begins to drop connections once ten are logging in.
_LOGINS_AT_ONCE = "4"


class SshMachine:
    """An SSH host. It reads its settings and connects at first use, so it harms no other."""

    def __init__(
        self,
        reactor: Any,
        machine: config.MachineSettings,
        local: Machine,
        environ: Mapping[str, str],
        state_directory: str,
    ) -> None:
        assert machine.host is not None
        self._reactor = reactor
        self._machine = machine
        self._host = machine.host
        self._local = local
        self._environ = environ
        self._state_directory = state_directory
        self._signalling = Tasks()
        self._commands: Pool | _Unshared | None = None
        self._is_closed = False

    async def spawn(self, argv: Sequence[str], protocol: IProcessProtocol) -> None:
        """A command that a signal ends has the status that a shell gives it, such as 143."""
        if self._is_closed:
            raise Unavailable(f"the connection to {self._host} has been closed")
        self._commands = self._commands or self._open()
        await self._commands.start(lambda: RemoteCommand(self._host, argv, protocol, self._signal))

    def terminal(self, argv: Sequence[str]) -> list[str]:
        return self._openssh.terminal(argv)

    async def close(self) -> None:
        """Running commands end with Unavailable, and their input closes."""
        self._is_closed = True
        await self._signalling.stop()
        if self._commands is not None:
            await self._commands.close()

    @cached_property
    def _openssh(self) -> OpenSsh:
        options = options_of(self._machine)
        if self._machine.client == "conch":
            # A terminal must reach the same host as Conch, which reads no configuration.
            options.append(Option("-F", os.devnull))
        return OpenSsh(self._local, self._host, options, self._state_directory)

    def _open(self) -> "Pool | _Unshared":
        logins = self._environ.get("MJ_SSH_MAX_CONCURRENT", "").strip() or _LOGINS_AT_ONCE
        if not logins.isdecimal() or int(logins) < 1:
            raise Unavailable(f"MJ_SSH_MAX_CONCURRENT must be 1 or more, not {logins!r}")
        gate = DialLimit(self._reactor, self._host, int(logins))
        client: SshClient = self._openssh
        if self._machine.client == "conch":
            from mjolnir.targets.ssh.conch.client import Conch

            client = Conch(self._reactor, self._machine, self._environ)
        elif self._environ.get("MJ_SSH_CONTROL_MASTER") == "0":
            return _Unshared(self._openssh, gate)
        return Pool(self._reactor, client, gate)

    def _signal(self, group: int, signal: str) -> None:
        async def kill() -> None:
            with suppress(Unavailable):
                await run(self, ["sh", "-c", 'kill -s "$1" -- "-$2"', "sh", signal, str(group)])

        self._signalling.start(f"a signal for a command on {self._host}", kill())


class _Unshared:
    """A login for each command."""

    def __init__(self, ssh: OpenSsh, gate: DialLimit) -> None:
        self._ssh = ssh
        self._gate = gate
        self._commands: set[RemoteCommand] = set()
        self._is_closed = False

    async def start(self, new_command: Callable[[], RemoteCommand]) -> None:
        await self._gate.attempt(lambda: self._run(new_command()))

    async def _run(self, command: RemoteCommand) -> None:
        def ended() -> None:
            self._commands.discard(command)
            if command.was_lost:
                self._gate.connection_ended()

        if self._is_closed:
            raise Unavailable("the connection has been closed")
        self._commands.add(command)
        try:
            await self._ssh.run(command)
        except BaseException:
            self._commands.discard(command)
            raise
        command.when_ended(ended)

    async def close(self) -> None:
        self._is_closed = True
        commands = list(self._commands)
        for command in commands:
            command.abandon()
        for command in commands:
            await command.finished()


def connect_to(
    reactor: Any,
    machine: config.MachineSettings,
    local: Machine,
    environ: Mapping[str, str],
    state_directory: str | os.PathLike[str],
) -> SshMachine:
    """`state_directory` holds control sockets while they are in use, if their paths fit."""
    return SshMachine(reactor, machine, local, environ, os.path.abspath(state_directory))
