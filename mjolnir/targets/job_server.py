"""Starting this machine's jobs through the job server, which is far quicker than a new Python."""

import errno
import os
import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, cast

from twisted.internet.interfaces import (
    IProcessProtocol,
    IProcessTransport,
    IPushProducer,
    IReactorProcess,
    IReactorTime,
)
from twisted.internet.process import ProcessReader, ProcessWriter
from twisted.internet.protocol import ProcessProtocol
from twisted.internet.task import deferLater
from twisted.logger import Logger
from twisted.python.failure import Failure

from mjolnir.model.errors import Failed, JobDied
from mjolnir.protocol.frames import JOB_NAME_BYTES

_log = Logger()

# How Linux and macOS say that a socket holds all the descriptors that it can.
_FULL = (errno.EAGAIN, errno.ETOOMANYREFS, errno.EMSGSIZE, errno.ENOBUFS)
_FULL_SECONDS = 0.05


class JobServer:
    """It is started for the first job, and again if it has died. Running jobs do not need it."""

    def __init__(
        self, reactor: IReactorProcess, clock: IReactorTime, environ: Mapping[str, str]
    ) -> None:
        self._reactor = reactor
        self._clock = clock
        self._environ = environ
        self._socket: socket.socket | None = None

    async def spawn(self, server: Sequence[str], job: str, protocol: IProcessProtocol) -> None:
        """`server` is the command that starts it."""
        with ExitStack() as theirs, ExitStack() as ours:
            try:
                stdin = _pipe(reader=theirs, writer=ours)
                stdout = _pipe(reader=ours, writer=theirs)
                stderr = _pipe(reader=ours, writer=theirs)
                while not self._send(server, job, [stdin[0], stdout[1], stderr[1]]):
                    await deferLater(self._clock, _FULL_SECONDS)
            except OSError as error:
                raise Failed(f"the {job} job could not be started: {error}") from error
            ours.pop_all()
        pipes = _JobPipes(self._reactor, protocol, stdin[1], stdout[0], stderr[0])
        protocol.makeConnection(cast(IProcessTransport, pipes))

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None

    def _send(self, server: Sequence[str], job: str, pipes: list[int]) -> bool:
        try:
            return _send_unless_full(self._socket or self._start(server), job, pipes)
        except ConnectionError:
            return _send_unless_full(self._start(server), job, pipes)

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


def _send_unless_full(server: socket.socket, job: str, pipes: list[int]) -> bool:
    try:
        socket.send_fds(server, [job.encode().ljust(JOB_NAME_BYTES)], pipes)
    except OSError as error:
        if error.errno in _FULL:
            return False
        raise
    return True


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
            # This is read only if there was neither a result nor a word of why not.
            self._protocol.processEnded(Failure(JobDied("the job server died")))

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
