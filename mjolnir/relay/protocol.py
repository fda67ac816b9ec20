"""One connection to a worker: requests go out, and replies and journal records come back."""

import itertools
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NoReturn, cast

from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IPushProducer
from twisted.internet.protocol import Protocol, connectionDone
from twisted.python.failure import Failure

from mjolnir.protocol import Json
from mjolnir.protocol.frames import encode
from mjolnir.protocol.records import Record
from mjolnir.relay.errors import refusal_from
from mjolnir.relay.stream_reader import StreamEnded, StreamReader, UnexpectedFrame, parse_frame

_CALL = {"id": str, "server": str, "tool": str, "arguments": dict, "ordinal": int}


class WorkerProtocol(Protocol):
    _reader: StreamReader

    def __init__(self) -> None:
        self._request_ids = itertools.count(1)
        self._replies: dict[int, Deferred[Json]] = {}
        self.is_closed = False

    def connectionMade(self) -> None:
        self._reader = StreamReader(cast(IPushProducer, self.transport))

    def dataReceived(self, data: bytes) -> None:
        self._reader.feed(data)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self._reader.close("the worker's connection closed")

    async def greet(self, method: str, params: Json) -> Json:
        """The first request, whose reply comes before anything else."""
        self._send(0, method, params)
        match parse_frame(await self._reader.line()):
            case {"error": {"code": str(), "message": str()} as error}:
                raise refusal_from(error)
            case {"result": {"ordinal": int()} as greeting}:
                return dict(greeting)
        raise UnexpectedFrame

    def request(self, method: str, params: Mapping[str, Any]) -> Deferred[Json]:
        """Answered while `follow` runs. It fails with StreamEnded if the connection goes first."""
        request_id = next(self._request_ids)
        reply: Deferred[Json] = Deferred(lambda _: self._forget(request_id))
        self._replies[request_id] = reply
        self._send(request_id, method, params)
        return reply

    async def follow(
        self,
        store: Callable[[list[Record]], Awaitable[None]],
        take_call: Callable[[Json], None] = lambda call: None,
    ) -> NoReturn:
        """Whatever arrives while one batch is being stored makes up the next."""
        while True:
            records, replies = [], []
            for line in await self._reader.lines():
                match frame := parse_frame(line):
                    case {"n": int()}:
                        records.append(cast(Record, frame))
                    case {"id": int(), "result": dict()} if "error" not in frame:
                        replies.append(frame)
                    case {"id": int() | None, "error": {"code": str(), "message": str()}}:
                        replies.append(frame)
                    case {"call": dict(call)} if _is_call(call):
                        take_call(call)
                    case _:
                        raise UnexpectedFrame
            if records:
                await store(records)
            for reply in replies:
                self._answer(reply)

    def close(self) -> None:
        self.is_closed = True
        if self.transport is not None:
            self.transport.loseConnection()
        while self._replies:
            self._replies.pop(next(iter(self._replies))).errback(StreamEnded("the link was lost"))

    def _send(self, request_id: int, method: str, params: Mapping[str, Any]) -> None:
        assert self.transport is not None
        self.transport.write(encode({"id": request_id, "method": method, "params": params}))

    def _forget(self, request_id: int) -> None:
        del self._replies[request_id]

    def _answer(self, frame: Json) -> None:
        if (reply := self._replies.pop(frame["id"], None)) is None:
            return
        if "error" in frame:
            reply.errback(refusal_from(frame["error"]))
        else:
            reply.callback(frame["result"])


def _is_call(call: Json) -> bool:
    return all(type(call.get(name)) is kind for name, kind in _CALL.items())
