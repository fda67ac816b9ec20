"""One command on an SSH host, made to look like a local process.

SSH passes a line to a login shell, which may print anything first, and `ssh` exits with 255 both
for a lost link and for a command that does. So a script marks where the command's output begins,
and follows it with the exit status. Output that lacks that ending was cut short.
"""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.error import ProcessDone, ProcessExitedAlready, ProcessTerminated
from twisted.internet.interfaces import IProcessProtocol, IPushProducer
from twisted.internet.protocol import ProcessProtocol
from twisted.python.failure import Failure

from mjolnir.concurrency import Signal
from mjolnir.model.errors import Unavailable

_STDOUT, _STDERR = 1, 2
_NOISE_BYTES = 4096
# No text holds the byte that begins a mark, so no text waits for what follows it.
_MARK_BEGINS = b"\xff"
_SCRIPT = (
    'mark() {{ printf "\\377{token}%s\\n" "$1"; }}; trap : HUP INT TERM; '
    'mark >&2; mark $$; (exec "$@"); mark $?'
)


def shell_line(argv: Sequence[str]) -> str:
    """Every word is quoted, since zsh expands some that `shlex` leaves bare, such as `=ls`."""
    return " ".join(
        "\\'".join(piece and f"'{piece}'" for piece in word.split("'")) or "''" for word in argv
    )


class MarkedStream:
    """Sorts a stream into what comes before its first mark, and between that and its second."""

    def __init__(self, mark: bytes) -> None:
        self._mark = mark
        self._undecided = b""
        self.noise = b""
        # The rest of each mark's line.
        self.values: list[bytes] = []

    def feed(self, data: bytes) -> bytes:
        """Whatever is now known to lie between the marks."""
        rest, between = self._undecided + data, b""
        while True:
            at = self._next_mark(rest)
            if not self.values:
                self.noise = (self.noise + rest[:at])[-_NOISE_BYTES:]
            elif len(self.values) == 1:
                between += rest[:at]
            line, newline, rest = rest[at:].partition(b"\n")
            if not newline:
                self._undecided = line
                return between
            self.values.append(line[len(self._mark) :])

    def _next_mark(self, data: bytes) -> int:
        """Where a mark begins, or may turn out to."""
        if (whole := data.find(self._mark)) >= 0:
            return whole
        last = data.rfind(_MARK_BEGINS, -len(self._mark))
        return last if last >= 0 and self._mark.startswith(data[last:]) else len(data)


class RemoteCommand(ProcessProtocol):
    """The protocol of a client's channel, and the transport of the caller's protocol."""

    transport: Any

    def __init__(
        self,
        host: str,
        argv: Sequence[str],
        protocol: IProcessProtocol,
        signal_group: Callable[[int, str], None],
    ) -> None:
        token = secrets.token_hex(12)
        self.line = "exec " + shell_line(["sh", "-c", _SCRIPT.format(token=token), "sh", *argv])
        self._host = host
        self._protocol = protocol
        self._signal_group = signal_group
        self._stdout = MarkedStream(_MARK_BEGINS + token.encode())
        self._stderr = MarkedStream(_MARK_BEGINS + token.encode())
        self._early_stderr = b""
        self._is_running = self._is_input_closed = self.has_ended = False
        self._when_ended: list[Callable[[], None]] = []
        self._changed = Signal()
        # It fails with what the client or the login shell said instead.
        self.started: Deferred[None] = Deferred(self._cancel)

    @property
    def was_lost(self) -> bool:
        return self.has_ended and len(self._stdout.values) < 2

    def when_ended(self, callback: Callable[[], None]) -> None:
        """For a running command. This is called before its protocol hears of the end."""
        self._when_ended.append(callback)

    def abandon(self) -> None:
        """Close the channel, without waiting for the host."""
        if self.transport is not None:
            with suppress(ProcessExitedAlready):
                self.transport.signalProcess("TERM")
            # An ssh that is about to sleep may miss the signal until something else wakes it.
            self.transport.loseConnection()

    def _cancel(self, started: "Deferred[None]") -> None:
        started.errback(CancelledError())
        self.abandon()

    async def finished(self) -> None:
        await self._changed.until(lambda: self.has_ended)

    def outReceived(self, data: bytes) -> None:
        output = self._stdout.feed(data)
        if self._stdout.values and not self.started.called:
            self._is_running = True
            self._protocol.makeConnection(self)  # type: ignore[arg-type]
            self.started.callback(None)
            self._deliver(_STDERR, self._early_stderr)
        self._deliver(_STDOUT, output)

    def errReceived(self, data: bytes) -> None:
        output = self._stderr.feed(data)
        if not self._is_running:
            self._early_stderr += output
        self._deliver(_STDERR, output)

    def _deliver(self, descriptor: int, data: bytes) -> None:
        if data and self._is_running:
            self._protocol.childDataReceived(descriptor, data)

    def processEnded(self, reason: Failure) -> None:
        self.has_ended = True
        if self._is_running:
            for callback in self._when_ended:
                callback()
            self._protocol.processExited(self._ending())
            self._protocol.processEnded(self._ending())
        elif not self.started.called:
            said = (self._stdout.noise + self._stderr.noise).decode(errors="replace").strip()
            self.started.errback(Unavailable(said or "the connection was lost"))
        self._changed.notify()

    def _ending(self) -> Failure:
        if self.was_lost:
            return Failure(Unavailable(f"the connection to {self._host} was lost"))
        status = int(self._stdout.values[1])
        return Failure(ProcessTerminated(exitCode=status) if status else ProcessDone(0))

    def write(self, data: bytes) -> None:
        if not self._is_input_closed:
            self.transport.write(data)

    def closeStdin(self) -> None:
        if not self._is_input_closed:
            self._is_input_closed = True
            # A pipe stays open for as long as it has a paused producer.
            self.transport.unregisterProducer()
            self.transport.closeStdin()

    def signalProcess(self, signal: str) -> None:
        """By a second command, since `ssh` cannot send a signal and sshd may ignore one."""
        if self.has_ended or len(self._stdout.values) > 1:
            raise ProcessExitedAlready
        self._signal_group(int(self._stdout.values[0]), signal)

    def registerProducer(self, producer: IPushProducer, streaming: bool) -> None:
        self.transport.registerProducer(producer, streaming)

    def unregisterProducer(self) -> None:
        self.transport.unregisterProducer()

    def pauseProducing(self) -> None:
        self.transport.pauseProducing()

    def resumeProducing(self) -> None:
        self.transport.resumeProducing()
