"""One HTTP/1.1 exchange on a connected socket, and the server-sent events in its body.

Importing `http.client` loads `email` and `ssl`, which takes longer than a whole short turn.
"""

import socket
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from io import BufferedReader
from typing import NamedTuple

from mjolnir.client.errors import Disconnected, Incompatible

_LONGEST_LINE = 2**16
_READ_SIZE = 2**16


class Response:
    """The head of an answer, and its body as that arrives."""

    def __init__(self, stream: BufferedReader) -> None:
        self._stream = stream
        protocol, _, rest = self._line().partition(" ")
        if not (protocol.startswith("HTTP/1.") and rest[:3].isdecimal()):
            raise Incompatible("something other than a Mjolnir daemon answered: it is not HTTP")
        self.status = int(rest[:3])
        self.headers: dict[str, str] = {}
        while line := self._line():
            name, _, value = line.partition(":")
            self.headers[name.lower()] = value.strip()

    def chunks(self) -> Iterator[bytes]:
        """Raises Disconnected if the body is cut short."""
        if self.headers.get("transfer-encoding") == "chunked":
            while size := int(self._line(), 16):
                yield from self._take(size)
                self._line()
        else:
            yield from self._take(int(self.headers.get("content-length", 0)))

    def _line(self) -> str:
        line = self._stream.readline(_LONGEST_LINE)
        if not line.endswith(b"\n"):
            raise _cut_short()
        return line.decode("latin-1").strip()

    def _take(self, size: int) -> Iterator[bytes]:
        while size:
            if not (data := self._stream.read1(min(size, _READ_SIZE))):
                raise _cut_short()
            size -= len(data)
            yield data


def send_request(
    connection: socket.socket,
    method: str,
    target: str,
    headers: Mapping[str, str],
    body: bytes,
    content_type: str,
) -> None:
    head = f"{method} {target} HTTP/1.1\r\nConnection: close\r\n"
    head += "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    if body:
        head += f"Content-Type: {content_type}\r\n"
    head += f"Content-Length: {len(body)}\r\n\r\n"
    # A body that is too large is refused while it is being sent, and the refusal can be read.
    with suppress(ConnectionError):
        connection.sendall(head.encode() + body)


def _cut_short() -> Disconnected:
    return Disconnected("the daemon closed the connection before it had answered")


class ServerEvent(NamedTuple):
    event: str
    data: bytes
    id: str | None


def frames(chunks: Iterable[bytes]) -> Iterator[ServerEvent]:
    """Each whole frame that has data. Comments and a cut last frame are dropped."""
    fields: dict[bytes, bytes] = {}
    data: list[bytes] = []
    for line in _lines(chunks):
        if line:
            name, _, value = line.partition(b":")
            fields[name] = value.removeprefix(b" ")
            if name == b"data":
                data.append(fields[name])
            continue
        if data:
            event = fields.get(b"event", b"message").decode()
            yield ServerEvent(event, b"\n".join(data), fields.get(b"id", b"").decode() or None)
        fields, data = {}, []


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    parts: list[bytes] = []
    for chunk in chunks:
        *endings, rest = chunk.split(b"\n")
        for ending in endings:
            yield b"".join([*parts, ending]).removesuffix(b"\r")
            parts = []
        parts.append(rest)
