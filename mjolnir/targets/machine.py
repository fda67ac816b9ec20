"""Somewhere that a command can run: this machine, an SSH host, or the inside of a container."""

import shutil
from collections.abc import Mapping, Sequence
from typing import Protocol

from attrs import frozen
from twisted.internet.defer import Deferred
from twisted.internet.error import ProcessDone, ProcessExitedAlready, ProcessTerminated
from twisted.internet.interfaces import IProcessProtocol, IReactorProcess
from twisted.internet.protocol import ProcessProtocol
from twisted.python.failure import Failure

from mjolnir.model.errors import Failed, Unavailable
from mjolnir.model.versions import version_command, version_problem

_KEPT_BYTES = 4 * 2**20
_QUOTED_CHARACTERS = 1000


class Machine(Protocol):
    async def spawn(self, argv: Sequence[str], protocol: IProcessProtocol) -> None:
        """Start a command, whose arguments arrive exactly as given.

        The protocol's transport has `write`, `closeStdin` and `signalProcess`, and is a consumer
        and a producer. A machine that cannot be reached raises Unavailable, here or as the reason
        given to `processEnded`, so that a lost link is never taken for an exit status.
        """

    def terminal(self, argv: Sequence[str]) -> list[str]:
        """A command for the daemon's machine that runs this one there, on the user's terminal."""


@frozen
class LocalMachine:
    _processes: IReactorProcess
    _environ: Mapping[str, str]

    async def spawn(self, argv: Sequence[str], protocol: IProcessProtocol) -> None:
        executable = shutil.which(argv[0], path=self._environ.get("PATH"))
        if executable is None:
            raise Unavailable(f"{argv[0]} is not installed, or is not on the daemon's PATH")
        try:
            self._processes.spawnProcess(protocol, executable, list(argv), dict(self._environ))
        except OSError as error:
            raise Failed(f"{argv[0]} could not be started: {error}") from error

    def terminal(self, argv: Sequence[str]) -> list[str]:
        return list(argv)


@frozen
class Completed:
    # Negative for a signal.
    status: int
    stdout: str
    stderr: str

    @property
    def complaint(self) -> str:
        return self.stderr.strip()[-_QUOTED_CHARACTERS:] or f"exit status {self.status}"

    def checked(self, doing: str) -> str:
        """Its output, if it succeeded. `doing` completes "could not"."""
        if self.status != 0:
            raise Failed(f"could not {doing}: {self.complaint}")
        return self.stdout


async def run(machine: Machine, argv: Sequence[str], stdin: bytes = b"") -> Completed:
    """For a command with little to say. Cancelling this ends the local end of it."""
    collector = _Collector(stdin)
    await machine.spawn(argv, collector)
    return await collector.completed


async def require_version(machine: Machine, program: str) -> None:
    said = await run(machine, version_command(program))
    if problem := version_problem(program, said.stdout + said.stderr):
        raise Unavailable(problem)


class _Collector(ProcessProtocol):
    def __init__(self, stdin: bytes) -> None:
        self._stdin = stdin
        self._output = {1: bytearray(), 2: bytearray()}
        self.completed: Deferred[Completed] = Deferred(self._abandon)

    def connectionMade(self) -> None:
        assert self.transport is not None
        self.transport.write(self._stdin)
        self.transport.closeStdin()

    def childDataReceived(self, childFD: int, data: bytes) -> None:
        self._output[childFD] += data
        del self._output[childFD][:-_KEPT_BYTES]

    def processEnded(self, reason: Failure) -> None:
        if self.completed.called:
            return
        if not isinstance(ending := reason.value, ProcessDone | ProcessTerminated):
            self.completed.errback(reason)
            return
        status = -ending.signal if ending.signal else ending.exitCode or 0
        stdout, stderr = (data.decode(errors="replace") for data in self._output.values())
        self.completed.callback(Completed(status, stdout, stderr))

    def _abandon(self, completed: "Deferred[Completed]") -> None:
        assert self.transport is not None
        try:
            self.transport.signalProcess("TERM")
        except ProcessExitedAlready:
            return
