"""Protocols that watch an engine's output: for entry to the container, and for progress."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from attrs import frozen
from twisted.internet.defer import Deferred
from twisted.internet.error import ProcessDone, ProcessExitedAlready, ProcessTerminated
from twisted.internet.interfaces import IProcessProtocol
from twisted.internet.protocol import ProcessProtocol
from twisted.python.failure import Failure

from mjolnir.model.errors import Unavailable
from mjolnir.targets.machine import Machine

_ENTERED = "mjolnir-entered"
_KEPT_BYTES = 1000

# Put before a command, it tells `WaitUntilInside` that the command is about to run.
ANNOUNCE = ("sh", "-c", f'[ -d ~ ] || mkdir -p ~ || exit; echo {_ENTERED}; exec "$@"', "sh")


class WaitUntilInside(ProcessProtocol):
    """Connects a protocol only once its command is inside the container.

    An engine reports its own failures as a command would, with a status and standard error. This
    keeps the two apart, and leaves the protocol unused, so that it can be tried again.
    """

    def __init__(self, protocol: IProcessProtocol) -> None:
        self._protocol = protocol
        self._early = {1: b"", 2: b""}
        self._is_inside = False
        self.entered: Deferred[None] = Deferred(self._abandon)

    def childDataReceived(self, childFD: int, data: bytes) -> None:
        if self._is_inside:
            self._protocol.childDataReceived(childFD, data)
        elif not self.entered.called:
            heard = self._early[childFD] + data
            self._early[childFD] = heard[-_KEPT_BYTES:]
            _, announced, rest = heard.partition(f"{_ENTERED}\n".encode())
            if announced and childFD == 1:
                self._enter(rest)

    def childConnectionLost(self, childFD: int) -> None:
        if self._is_inside:
            self._protocol.childConnectionLost(childFD)

    def processExited(self, reason: Failure) -> None:
        if self._is_inside:
            self._protocol.processExited(reason)

    def processEnded(self, reason: Failure) -> None:
        if self._is_inside:
            self._protocol.processEnded(reason)
        elif not self.entered.called:
            if isinstance(reason.value, ProcessDone | ProcessTerminated):
                said = (self._early[2] or self._early[1]).decode(errors="replace").strip()
                why = said or reason.getErrorMessage()
                reason = Failure(Unavailable(f"could not enter the container: {why}"))
            self.entered.errback(reason)

    def _enter(self, output: bytes) -> None:
        assert self.transport is not None
        self._is_inside = True
        self._protocol.makeConnection(self.transport)
        for descriptor, data in ((1, output), (2, self._early[2])):
            if data:
                self._protocol.childDataReceived(descriptor, data)
        self.entered.callback(None)

    def _abandon(self, entered: "Deferred[None]") -> None:
        assert self.transport is not None
        self.transport.closeStdin()
        with suppress(ProcessExitedAlready):
            self.transport.signalProcess("TERM")


@frozen
class ReportingMachine:
    """A machine on which each line that a command prints is also reported."""

    _machine: Machine
    _progress: Callable[[str], None]

    async def spawn(self, argv: Sequence[str], protocol: IProcessProtocol) -> None:
        await self._machine.spawn(argv, _LineReporter(protocol, self._progress))

    def terminal(self, argv: Sequence[str]) -> list[str]:
        return self._machine.terminal(argv)


class _LineReporter(ProcessProtocol):
    def __init__(self, protocol: IProcessProtocol, progress: Callable[[str], None]) -> None:
        self._protocol = protocol
        self._progress = progress
        self._unfinished = {1: b"", 2: b""}

    def connectionMade(self) -> None:
        assert self.transport is not None
        self._protocol.makeConnection(self.transport)

    def childDataReceived(self, childFD: int, data: bytes) -> None:
        self._protocol.childDataReceived(childFD, data)
        *lines, rest = (self._unfinished[childFD] + data).split(b"\n")
        self._unfinished[childFD] = rest[-_KEPT_BYTES:]
        for line in filter(None, map(bytes.strip, lines)):
            self._progress(line[-_KEPT_BYTES:].decode(errors="replace"))

    def processEnded(self, reason: Failure) -> None:
        self._protocol.processEnded(reason)
