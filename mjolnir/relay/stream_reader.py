"""Bytes from a target, read at the reader's pace."""

import orjson
from twisted.internet.interfaces import IPushProducer

from mjolnir.concurrency import Signal
from mjolnir.protocol import Json
from mjolnir.protocol.frames import MAX_FRAME_BYTES

_PAUSE_AT_BYTES = 2**20


class StreamEnded(Exception):
    """The stream closed, or broke its framing, before it gave what was asked for."""


class UnexpectedFrame(StreamEnded):
    def __init__(self) -> None:
        super().__init__("it sent a frame that was not expected")


def parse_frame(line: bytes) -> Json:
    try:
        frame = orjson.loads(line)
    except orjson.JSONDecodeError:
        raise UnexpectedFrame from None
    if not isinstance(frame, dict):
        raise UnexpectedFrame
    return frame


class StreamReader:
    """A bounded buffer of a stream, which pauses its producer while the reader is behind."""

    def __init__(self, producer: IPushProducer) -> None:
        self._producer = producer
        self._buffer = bytearray()
        self._arrived = Signal()
        self._paused = False
        self._closed_because: str | None = None

    def feed(self, data: bytes) -> None:
        self._buffer += data
        if len(self._buffer) > _PAUSE_AT_BYTES and not self._paused:
            self._paused = True
            self._producer.pauseProducing()
        self._arrived.notify()

    def close(self, reason: str) -> None:
        self._closed_because = reason
        self._arrived.notify()

    async def line(self) -> bytes:
        return self._take(await self._first_newline() + 1)

    async def lines(self) -> list[bytes]:
        """Every whole line that has arrived, and at least one."""
        await self._first_newline()
        return self._take(self._buffer.rindex(b"\n") + 1).split(b"\n")[:-1]

    async def some(self) -> bytes:
        """All that has arrived, and at least one byte."""
        while not self._buffer:
            await self._more()
        return self._take(len(self._buffer))

    async def exactly(self, size: int) -> bytes:
        while len(self._buffer) < size:
            await self._more()
        return self._take(size)

    async def _first_newline(self) -> int:
        searched = 0
        while (found := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            await self._more()
        return found

    async def _more(self) -> None:
        if self._closed_because is not None:
            raise StreamEnded(self._closed_because)
        if len(self._buffer) > MAX_FRAME_BYTES:
            raise StreamEnded(f"a frame was longer than {MAX_FRAME_BYTES} bytes")
        arrival = self._arrived.wait()
        if self._paused:
            self._paused = False
            self._producer.resumeProducing()
        await arrival

    def _take(self, size: int) -> bytes:
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken
