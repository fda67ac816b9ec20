"""A session channel that behaves as a process's transport does."""

# Most of Conch has no annotations.
# mypy: allow-untyped-calls

from typing import Any

from twisted.conch.error import ConchError
from twisted.conch.ssh.channel import SSHChannel
from twisted.conch.ssh.common import NS
from twisted.internet.error import ConnectionDone
from twisted.internet.interfaces import IPushProducer
from twisted.python.failure import Failure

from mjolnir.targets.ssh.command import RemoteCommand

_WINDOW_BYTES = 2**21
_PAUSE_AT_BYTES = 2**16


class CommandChannel(SSHChannel):
    """A command's channel. It queues input: Conch copies its own queue, and EOF overtakes it."""

    name = b"session"
    conn: Any

    def __init__(self, command: RemoteCommand) -> None:
        super().__init__(localWindow=_WINDOW_BYTES)
        self._command = command
        self._unsent = bytearray()
        self._producer: IPushProducer | None = None
        self._is_producer_paused = self._owes_eof = self._is_open = self._is_over = False
        self.is_paused = self.was_refused = False
        command.makeConnection(self)

    def channelOpen(self, specificData: bytes) -> None:
        self._is_open = True
        if self._is_over:
            self.loseConnection()
            return
        line = NS(self._command.line.encode(errors="surrogateescape"))
        self.conn.sendRequest(self, b"exec", line, wantReply=True).addErrback(self._not_run)

    def _not_run(self, reason: Failure) -> None:
        self.signalProcess("TERM")

    def openFailed(self, reason: Exception) -> None:
        self.was_refused = isinstance(reason, ConchError)
        self.closed()

    def dataReceived(self, data: bytes) -> None:
        if not self._is_over:
            self._command.outReceived(data)

    def extReceived(self, dataType: int, data: bytes) -> None:
        if not self._is_over:
            self._command.errReceived(data)

    def requestReceived(self, requestType: bytes, data: bytes) -> bool:
        """The exit status is read from the output instead."""
        return False

    def eofReceived(self) -> None:
        """The channel closes next."""

    def closeReceived(self) -> None:
        self.loseConnection()

    def closed(self) -> None:
        if self._is_over:
            return
        self._is_over = True
        self._unsent.clear()
        if self._producer is not None:
            self._producer.stopProducing()
        self._command.processEnded(Failure(ConnectionDone()))

    def write(self, data: bytes) -> None:
        if self._is_over:
            return
        self._unsent += data
        self._send()
        if self._producer is not None and len(self._unsent) > _PAUSE_AT_BYTES:
            self._is_producer_paused = True
            self._producer.pauseProducing()

    def closeStdin(self) -> None:
        self._owes_eof = True
        self._send()

    def addWindowBytes(self, data: int) -> None:
        self.remoteWindowLeft += data
        self._send()
        if self._producer is not None and self._is_producer_paused and not self._unsent:
            self._is_producer_paused = False
            self._producer.resumeProducing()

    def _send(self) -> None:
        while size := min(len(self._unsent), self.remoteWindowLeft, self.remoteMaxPacket):
            self.conn.sendData(self, bytes(self._unsent[:size]))
            del self._unsent[:size]
            self.remoteWindowLeft -= size
        if self._owes_eof and not self._unsent:
            self._owes_eof = False
            self.conn.sendEOF(self)

    def signalProcess(self, signal: str) -> None:
        """As a signal to `ssh` would, this ends only the channel."""
        self.loseConnection()
        self.closed()

    def loseConnection(self) -> None:
        if self._is_open:
            self.conn.sendClose(self)

    def registerProducer(self, producer: IPushProducer, streaming: bool) -> None:
        assert streaming
        self._producer = producer

    def unregisterProducer(self) -> None:
        self._producer = None

    def pauseProducing(self) -> None:
        """At most one window of output follows."""
        self.is_paused = True

    def resumeProducing(self) -> None:
        self.is_paused = False
        if self.localWindowLeft < self.localWindowSize // 2:
            self.conn.adjustWindow(self, self.localWindowSize - self.localWindowLeft)
