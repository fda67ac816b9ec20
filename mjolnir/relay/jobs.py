"""The daemon's end of a job: a short-lived worker process on some target."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, cast

from twisted.internet.interfaces import IConsumer, IProcessProtocol, IPushProducer
from twisted.internet.protocol import ProcessProtocol
from twisted.python.failure import Failure
from zope.interface import implementer

from mjolnir.concurrency import Signal, Tasks, uninterrupted
from mjolnir.model.errors import JobDied, Unavailable
from mjolnir.protocol import Json
from mjolnir.protocol.frames import GREETING, HIDDEN_JOB, encode
from mjolnir.protocol.launch import Confinement
from mjolnir.relay.errors import refusal_from
from mjolnir.relay.stream_reader import StreamEnded, StreamReader, UnexpectedFrame, parse_frame

Spawn = Callable[[str, IProcessProtocol], Awaitable[None]]
# Gives the next piece of a job's input, and b"" at the end.
Source = Callable[[], Awaitable[bytes]]
Sink = Callable[[bytes], Awaitable[Any]]

_STDERR_TAIL_BYTES = 2000


async def run_job(
    spawn: Spawn,
    name: str,
    request: Mapping[str, Any],
    *,
    source: Source | None = None,
    sink: Sink | None = None,
    progress: Callable[[str], None] | None = None,
    confinement: Confinement | None = None,
) -> Json:
    """However this ends, cancelled included, the job's process has exited first."""
    process = _JobProcess()
    await spawn(HIDDEN_JOB if confinement else name, process)
    feeding = Tasks()
    try:
        if confinement:
            process.send(encode({"job": name, "confinement": confinement}))
        process.send(encode(request))
        if source is not None:
            feeding.start(f"the input of the {name} job", process.feed(source))
        return await _result(process.output, sink, progress)
    except StreamEnded as ended:
        if process.link_failure is not None:
            raise process.link_failure from None
        raise JobDied(f"the {name} job ended without a result: {ended}") from None
    finally:
        await uninterrupted(process.hang_up())
        await feeding.stop()


async def _result(
    output: StreamReader, sink: Sink | None, progress: Callable[[str], None] | None
) -> Json:
    while not (await output.line()).rstrip().endswith(GREETING):
        pass
    while True:
        match parse_frame(await output.line()):
            case {"data": int(size)} if sink is not None and size >= 0:
                await sink(await output.exactly(size))
            case {"progress": str(text)}:
                if progress is not None:
                    progress(text)
            case {"result": dict(result)}:
                return result
            case {"error": {"code": str(), "message": str()} as error}:
                raise refusal_from(error)
            case _:
                raise UnexpectedFrame


@implementer(IPushProducer)
class _JobProcess(ProcessProtocol):
    """A job's process, and the producer of its input, paused when the job is behind."""

    output: StreamReader

    def __init__(self) -> None:
        self._changed = Signal()
        self._stderr = b""
        self._may_write = True
        self._wanted = True
        self._ended = False
        self.link_failure: Unavailable | None = None

    def connectionMade(self) -> None:
        self.output = StreamReader(cast(IPushProducer, self.transport))

    def send(self, data: bytes) -> None:
        assert self.transport is not None
        self.transport.write(data)

    async def feed(self, source: Source) -> None:
        consumer = cast(IConsumer, self.transport)
        consumer.registerProducer(self, True)
        try:
            while (piece := await source()) and self._wanted:
                self.send(encode({"data": len(piece)}) + piece)
                await self._changed.until(lambda: self._may_write)
            if self._wanted:
                self.send(encode({"data": 0}))
        except Exception:
            # The job reports the transfer as cut short.
            self._close_input()
            raise

    async def hang_up(self) -> None:
        """A job ends itself when its input closes, which works on every kind of target."""
        self._wanted = False
        if not self._ended:
            self._close_input()
            cast(IPushProducer, self.transport).resumeProducing()
        await self._changed.until(lambda: self._ended)

    def _close_input(self) -> None:
        assert self.transport is not None
        # A pipe stays open for as long as it has a paused producer.
        cast(IConsumer, self.transport).unregisterProducer()
        self.transport.closeStdin()

    def outReceived(self, data: bytes) -> None:
        if self._wanted:
            self.output.feed(data)

    def errReceived(self, data: bytes) -> None:
        self._stderr = (self._stderr + data)[-_STDERR_TAIL_BYTES:]

    def processEnded(self, reason: Failure) -> None:
        self._ended = True
        if isinstance(reason.value, Unavailable):
            self.link_failure = reason.value
        said = self._stderr.decode(errors="replace").strip()
        self.output.close(said or reason.getErrorMessage())
        self._changed.notify()

    def pauseProducing(self) -> None:
        self._may_write = False

    def resumeProducing(self) -> None:
        self._may_write = True
        self._changed.notify()

    def stopProducing(self) -> None:
        self._may_write = False
