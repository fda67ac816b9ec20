"""Running the worker's code on a machine that has only Python and Git."""

import posixpath
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from twisted.internet.defer import Deferred
from twisted.internet.error import ProcessDone, ProcessTerminated
from twisted.internet.interfaces import IProcessProtocol, IProtocol
from twisted.internet.protocol import ProcessProtocol
from twisted.python.components import proxyForInterface
from twisted.python.failure import Failure

from mjolnir.concurrency import Signal
from mjolnir.model.errors import Failed, NoWorker, Refusal, Unavailable
from mjolnir.protocol.frames import ABSENT, CONNECTED
from mjolnir.targets.machine import Machine, run

PYTHON = ("python3", "-I", "-S")

_NOISE_BYTES = 2**16
# Python's exit status when the file that it is to run is missing.
_CANNOT_OPEN = 2
# It is written for any Python 3, so that one which is too old can say so. Another version than the
# daemon's needs its own bytecode, or it would compile the source again for every job.
RECEIVE = """
import importlib.util, io, marshal, os, shutil, sys, zipfile
if sys.version_info < (3, 9):
    sys.exit("python3 is version %d.%d, and 3.9 or later is needed" % sys.version_info[:2])
if not shutil.which("git"):
    sys.exit("git is not installed")
path, size, data = sys.argv[1], int(sys.argv[2]), sys.stdin.buffer.read()
if len(data) != size:
    sys.exit("the transfer was cut short")
if not os.path.exists(path):
    sent, own, magic = zipfile.ZipFile(io.BytesIO(data)), io.BytesIO(), importlib.util.MAGIC_NUMBER
    if not sent.read("__main__.pyc").startswith(magic):
        with zipfile.ZipFile(own, "w") as archive:
            for name in sent.namelist():
                content = sent.read(name)
                if name.endswith(".pyc"):
                    code = compile(sent.read(name[:-1]), name[:-1], "exec")
                    content = magic + content[4:16] + marshal.dumps(code)
                archive.writestr(zipfile.ZipInfo(name), content)
        data = own.getvalue()
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open("%s.%d" % (path, os.getpid()), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, path)
    except OSError as error:
        sys.exit(str(error))
"""


class WorkerProgram(NamedTuple):
    """The worker's archive."""

    name: str
    content: bytes


class WorkerCode:
    """Sends the archive once, before its first use, and then runs jobs from it."""

    def __init__(
        self, machine: Machine, program: Callable[[], Awaitable[WorkerProgram]], directory: str
    ) -> None:
        self._machine = machine
        self._program = program
        self._directory = directory
        self._changed = Signal()
        self._is_sending = False
        self._problem: Refusal | None = None
        self._path: str | None = None

    async def install(self) -> str:
        """The archive's path there. It names whatever the machine lacks.

        Callers who arrive during a transfer share its outcome.
        """
        earlier = self._problem
        await self._changed.until(lambda: not self._is_sending)
        if self._path is not None:
            return self._path
        if self._problem is not None and self._problem is not earlier:
            raise self._problem
        self._is_sending = True
        try:
            self._path = path = await self._send()
        except Refusal as error:
            self._problem = error
            raise
        finally:
            self._is_sending = False
            self._changed.notify()
        return path

    async def _send(self) -> str:
        name, content = await self._program()
        path = posixpath.join(self._directory, name)
        sent = await run(self._machine, [*PYTHON, "-c", RECEIVE, path, str(len(content))], content)
        if sent.status != 0:
            raise Failed(f"cannot install the worker (it needs Python 3.9+, Git): {sent.complaint}")
        return path

    async def confirm(self) -> None:
        """Send it again if someone has removed it."""
        if self._path and (await run(self._machine, ["test", "-f", self._path])).status != 0:
            self.forget()
        await self.install()

    def forget(self) -> None:
        """The machine may have lost the archive, as a container does when it is replaced."""
        self._path = None

    async def spawn(self, job: str, protocol: IProcessProtocol) -> None:
        await self._run([job], protocol)

    async def connect(self, socket_path: str, protocol: IProtocol) -> None:
        bridge = _Bridge(protocol)
        await self._run(["bridge", socket_path], bridge)
        await bridge.opened

    async def _run(self, arguments: list[str], protocol: IProcessProtocol) -> None:
        argv = [*PYTHON, await self.install(), *arguments]
        await self._machine.spawn(argv, _FromArchive(protocol, self.forget))


class _FromArchive(proxyForInterface(IProcessProtocol)):  # type: ignore[misc]
    """Notices that the archive is gone. A lost link is no sign of that, and costs no transfer."""

    def __init__(self, protocol: IProcessProtocol, missing: Callable[[], None]) -> None:
        self.original = protocol
        self._missing = missing

    def processEnded(self, reason: Failure) -> None:
        if isinstance(reason.value, ProcessTerminated) and reason.value.exitCode == _CANNOT_OPEN:
            self._missing()
        self.original.processEnded(reason)


class _Bridge(ProcessProtocol):
    """Gives a protocol the streams of a process as its transport, once that has found a worker."""

    transport: Any

    def __init__(self, protocol: IProtocol) -> None:
        self._protocol = protocol
        self._noise = self._stderr = b""
        self._is_open = self._is_hung_up = False
        self.opened: Deferred[None] = Deferred(lambda _: self.loseConnection())

    def outReceived(self, data: bytes) -> None:
        if self._is_hung_up:
            return
        if self._is_open:
            self._protocol.dataReceived(data)
        elif not self.opened.called:
            # A worker says nothing until it is spoken to, so nothing follows either line.
            self._noise = (self._noise + data)[-_NOISE_BYTES:]
            if self._noise.endswith(CONNECTED):
                self._is_open = True
                self._protocol.makeConnection(self)  # type: ignore[arg-type]
                self.opened.callback(None)
            elif self._noise.endswith(ABSENT):
                self.opened.errback(NoWorker("no worker is listening there"))

    def errReceived(self, data: bytes) -> None:
        self._stderr = (self._stderr + data)[-1000:]

    def processEnded(self, reason: Failure) -> None:
        if self._is_open:
            self._protocol.connectionLost(reason)
        elif not self.opened.called:
            if isinstance(reason.value, ProcessDone | ProcessTerminated):
                said = self._stderr.decode(errors="replace").strip()
                reason = Failure(Unavailable(said or reason.getErrorMessage()))
            self.opened.errback(reason)

    def write(self, data: bytes) -> None:
        self.transport.write(data)

    def loseConnection(self) -> None:
        self._is_hung_up = True
        self.transport.closeStdin()
        self.transport.resumeProducing()

    def pauseProducing(self) -> None:
        self.transport.pauseProducing()

    def resumeProducing(self) -> None:
        self.transport.resumeProducing()
