"""A tunnel: many byte channels on one connection to a worker, for both ends.

It is never the connection that carries the journal, so no download can delay a record. The daemon
sends the request `tunnel`, and after its response each frame is a header, a payload and a newline.
A channel sends no more than its reader has made room for, so one that is stuck holds up no other.

The daemon opens each channel with a request. The worker closes it with a result or an error, and
for the first two it accepts and passes bytes before that.

    connect   {port}            -> {}; a connection to a port that the session listens on
    terminal  {rows, columns}   -> {exit_status}; the scrollback, then output, and keys in return
    resize    {rows, columns}   -> {}
    ports     {}                -> {ports: [{port, program}]}
    running   {}                -> {ports, terminal_programs, terminal_clients}
"""

from __future__ import annotations

import struct
from collections.abc import Awaitable, Callable
from typing import Protocol

from mjolnir.protocol import Json
from mjolnir.protocol.frames import WireError, encode
from mjolnir.protocol.json_values import parse_object

WINDOW_BYTES = 2**18
MOST_CHANNELS = 256
MOST_PORTS = 32

_HEADER = struct.Struct("!BII")  # The kind, the channel, and the length of the payload.
# An SSH command holds back last bytes that could begin the mark of its end, as a payload's might.
_TRAILER = b"\n"
_OPEN, _ACCEPT, _DATA, _ROOM, _END, _CLOSE = range(6)


class Changes(Protocol):
    """How an end waits, since one runs on Twisted and the other on asyncio."""

    def notify(self) -> None: ...

    def until(self, condition: Callable[[], object]) -> Awaitable[None]: ...


class Channel:
    def __init__(self, send: Callable[[int, bytes], None], changes: Changes) -> None:
        self._send = send
        self._changes = changes
        self._received = bytearray()
        self._room = WINDOW_BYTES
        self._has_ended = False
        self.is_accepted = False
        # Once either end has closed it: {result}, {error}, or nothing if it was just dropped.
        self.ending: Json | None = None

    @property
    def is_closed(self) -> bool:
        return self.ending is not None

    def accept(self) -> None:
        self._send_if_open(_ACCEPT)

    async def answered(self) -> None:
        await self._changes.until(lambda: self.is_accepted or self.is_closed)

    async def closed(self) -> None:
        await self._changes.until(lambda: self.is_closed)

    async def read(self) -> bytes:
        """All that has arrived, or no bytes at the end."""
        await self._changes.until(lambda: self._received or self._has_ended or self.is_closed)
        data = bytes(self._received)
        self._received.clear()
        if data:
            self._send_if_open(_ROOM, len(data).to_bytes(4, "big"))
        return data

    async def write(self, data: bytes) -> None:
        """Returns once all is sent. A closed channel discards it."""
        rest = memoryview(data)
        while rest and not self.is_closed:
            await self._changes.until(lambda: self._room or self.is_closed)
            piece, rest = rest[: self._room], rest[self._room :]
            self._room -= len(piece)
            self._send_if_open(_DATA, bytes(piece))

    def end(self) -> None:
        """Write no more, and go on reading."""
        self._send_if_open(_END)

    def close(self, ending: Json | None = None) -> None:
        self._send_if_open(_CLOSE, encode(ending or {}))
        self.receive(_CLOSE, b"")

    def receive(self, kind: int, payload: bytes) -> None:
        if self.is_closed:
            return
        if kind == _DATA and len(self._received) + len(payload) <= WINDOW_BYTES:
            self._received += payload
        elif kind == _ROOM:
            self._room = min(self._room + int.from_bytes(payload, "big"), WINDOW_BYTES)
        elif kind == _ACCEPT:
            self.is_accepted = True
        elif kind == _END:
            self._has_ended = True
        elif kind == _CLOSE:
            self.ending = parse_object(payload) or {}
        else:
            raise WireError("invalid", "The tunnel got a frame that was not expected.")
        self._changes.notify()

    def _send_if_open(self, kind: int, payload: bytes = b"") -> None:
        if not self.is_closed:
            self._send(kind, payload)


class Tunnel:
    """One end. `on_open` is given each channel that the other end opens, and its request."""

    def __init__(
        self,
        write: Callable[[bytes], None],
        new_changes: Callable[[], Changes],
        on_open: Callable[[Channel, Json], None] | None = None,
    ) -> None:
        self._write = write
        self._new_changes = new_changes
        self._on_open = on_open
        self._buffer = bytearray()
        self._last_number = 0
        self.channels: dict[int, Channel] = {}

    def open(self, request: Json) -> Channel:
        self._last_number += 1
        channel = self._add(self._last_number)
        self._send(self._last_number, _OPEN, encode(request))
        return channel

    def feed(self, data: bytes) -> None:
        """Raises WireError if the other end breaks the rules."""
        self._buffer += data
        while len(self._buffer) >= _HEADER.size:
            kind, number, size = _HEADER.unpack_from(self._buffer)
            if size > WINDOW_BYTES:
                raise WireError("invalid", "The tunnel got a frame that is too long.")
            end = _HEADER.size + size
            if len(self._buffer) < end + len(_TRAILER):
                return
            payload = bytes(self._buffer[_HEADER.size : end])
            del self._buffer[: end + len(_TRAILER)]
            self._receive(kind, number, payload)

    def connection_lost(self) -> None:
        while self.channels:
            self.channels.popitem()[1].receive(_CLOSE, b"")

    def _receive(self, kind: int, number: int, payload: bytes) -> None:
        if kind == _OPEN and self._on_open:
            self._on_open(self._add(number), parse_object(payload) or {})
        elif channel := self.channels.get(number):
            if kind == _CLOSE:
                del self.channels[number]
            channel.receive(kind, payload)

    def _add(self, number: int) -> Channel:
        channel = Channel(lambda *frame: self._send(number, *frame), self._new_changes())
        self.channels[number] = channel
        return channel

    def _send(self, number: int, kind: int, payload: bytes) -> None:
        if kind == _CLOSE:
            self.channels.pop(number, None)
        self._write(_HEADER.pack(kind, number, len(payload)) + payload + _TRAILER)
