"""Server-sent events."""

# mypy: allow-untyped-calls

from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from attrs import frozen
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.task import LoopingCall
from twisted.python.failure import Failure
from twisted.web.server import Request

from mjolnir.web.errors import as_refusal, body_of
from mjolnir.web.rendering import render
from mjolnir.web.response_producer import ResponseProducer

KEEPALIVE_SECONDS = 15

# In JSON a raw line break is only ever white space, but here it would end the field.
_ONE_LINE = bytes.maketrans(b"\r\n", b"  ")


def numbered_frame(number: int, event: str, json_line: bytes) -> bytes:
    """Several times cheaper than a `Frame`, for what is sent to every subscriber."""
    return b"id: %d\nevent: %b\ndata: %b\n\n" % (number, event.encode(), json_line)


@frozen
class Frame:
    event: str
    data: object
    """An attrs instance, a JSON value, or bytes that are already JSON."""
    id: int | None = None

    def encode(self) -> bytes:
        data = self.data.translate(_ONE_LINE) if isinstance(self.data, bytes) else render(self.data)
        if self.id is None:
            return b"event: %b\ndata: %b\n\n" % (self.event.encode(), data)
        return numbered_frame(self.id, self.event, data)


class EventSink(ResponseProducer):
    """One subscriber's end of a stream."""

    _producing: Deferred[None]

    async def send(self, frames: Sequence[Frame]) -> None:
        """Waits while the client's socket is full, so a slow client costs only one batch."""
        await self.write(b"".join([frame.encode() for frame in frames]))

    def close(self) -> None:
        """End the stream in good order."""
        self._producing.cancel()

    async def _run(self, produce: "Produce") -> None:
        keepalive = LoopingCall(self._keep_alive)
        keepalive.clock = self.clock
        # The first comment goes at once: a proxy may hold the headers until it sees a body.
        keepalive.start(KEEPALIVE_SECONDS, now=True)
        try:
            self._producing = Deferred.fromCoroutine(produce(self))
            await self._producing
        except CancelledError:
            pass
        except Exception:
            self._request.write(Frame("stream_error", body_of(as_refusal(Failure()))).encode())
        finally:
            keepalive.stop()

    def _keep_alive(self) -> None:
        if not self.full:
            self._request.write(b": keepalive\n\n")


Produce = Callable[[EventSink], Coroutine[Any, Any, None]]


@frozen
class EventStream:
    """A reply that lasts until `produce` ends. `produce` is cancelled when the client goes."""

    produce: Produce

    async def deliver(self, request: Request) -> None:
        request.setHeader(b"Content-Type", b"text/event-stream")
        request.setHeader(b"X-Accel-Buffering", b"no")
        if request.method != b"HEAD" and request.channel is not None:
            with EventSink(request) as sink:
                await sink._run(self.produce)
