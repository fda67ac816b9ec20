"""Starting this machine's jobs through the job server, which is far quicker than a new Python."""

import os
import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, cast

from twisted.internet.error import ProcessDone
from twisted.internet.interfaces import (
    IProcessProtocol,
    IProcessTransport,
    IPushProducer,
    IReactorProcess,
)
from twisted.internet.process import ProcessReader, ProcessWriter
from twisted.internet.protocol import ProcessProtocol
from twisted.logger import Logger
from twisted.python.failure import Failure

from mjolnir.model.errors import Failed
from mjolnir.protocol.frames import JOB_NAME_BYTES

_log = Logger()


class JobServer:
    """It is started for the first job, and again if it has died. Running jobs do not need it."""

    def __init__(self, reactor: IReactorProcess, environ: Mapping[str, str]) -> None:
        self._reactor = reactor
        self._environ = environ
        self._socket: socket.socket | None = None

    def spawn(self, server: Sequence[str], job: str, protocol: IProcessProtocol) -> None:
        """`server` is the command that starts it."""
        with ExitStack() as theirs, ExitStack() as ours:
            try:
                stdin = _pipe(reader=theirs, writer=ours)
                stdout = _pipe(reader=ours, writer=theirs)
                stderr = _pipe(reader=ours, writer=theirs)
                self._send(server, job, [stdin[0], stdout[1], stderr[1]])
            except OSError as error:
                raise Failed(f"the {job} job could not be started: {error}") from error
            ours.pop_all()
        pipes = _JobPipes(self._reactor, protocol, stdin[1], stdout[0], stderr[0])
        protocol.makeConnection(cast(IProcessTransport, pipes))

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None

    def _send(self, server: Sequence[str], job: str, pipes: list[int]) -> None:
        message = [job.encode().ljust(JOB_NAME_BYTES)]
        try:
            socket.send_fds(self._socket or self._start(server), message, pipes)
        except ConnectionError:
            socket.send_fds(self._start(server), message, pipes)

    def _start(self, argv: Sequence[str]) -> socket.socket:
        self.close()
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        with theirs:
            streams: dict[int, int | str] = {0: theirs.fileno(), 1: "r", 2: "r"}
            self._reactor.spawnProcess(
                _LogErrors(), argv[0], argv, dict(self._environ), childFDs=streams
            )
        return self._socket


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[int, int]:
    ends = os.pipe()
    reader.callback(os.close, ends[0])
    writer.callback(os.close, ends[1])
    return ends


class _LogErrors(ProcessProtocol):
    def errReceived(self, data: bytes) -> None:
        _log.error("The job server said: {text}", text=data.decode(errors="replace"))


class _JobPipes:
    """As much of a process's transport as a job needs. Its pipes close only once it has exited."""

    def __init__(
        self, reactor: Any, protocol: IProcessProtocol, stdin: int, stdout: int, stderr: int
    ) -> None:
        self._protocol = protocol
        self._open = {0: stdin, 1: stdout, 2: stderr}
        self._stdin = ProcessWriter(reactor, self, 0, stdin, forceReadHack=True)
        self._stdout = ProcessReader(reactor, self, 1, stdout)
        ProcessReader(reactor, self, 2, stderr)

    def childDataReceived(self, name: int, data: bytes) -> None:
        self._protocol.childDataReceived(name, data)

    def childConnectionLost(self, name: int, reason: Failure) -> None:
        os.close(self._open.pop(name))
        if not self._open:
            self._protocol.processEnded(Failure(ProcessDone(0)))

    def write(self, data: bytes) -> None:
        if 0 in self._open:
            self._stdin.write(data)

    def closeStdin(self) -> None:
        self._stdin.loseConnection()

    def registerProducer(self, producer: IPushProducer, streaming: bool) -> None:
        self._stdin.registerProducer(producer, streaming)

    def unregisterProducer(self) -> None:
        if 0 in self._open:
            self._stdin.unregisterProducer()

    def pauseProducing(self) -> None:
        if 1 in self._open:
            self._stdout.pauseProducing()

    def resumeProducing(self) -> None:
        self._stdout.resumeProducing()
