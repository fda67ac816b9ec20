"""What a handler returns when its answer is not JSON."""

# mypy: allow-untyped-calls

import io
from collections.abc import Mapping
from typing import IO

from attrs import field, frozen
from twisted.internet.defer import CancelledError
from twisted.web.server import Request

from mjolnir.web.response_producer import ResponseProducer

BYTES = "application/octet-stream"

_PIECE_BYTES = 2**17


@frozen
class Content:
    data: bytes
    content_type: str
    headers: Mapping[str, str] = field(factory=dict)

    async def deliver(self, request: Request) -> None:
        if len(self.data) > _PIECE_BYTES:
            await Download(io.BytesIO(self.data), self.content_type, self.headers).deliver(request)
        else:
            self.write(request)

    def write(self, request: Request) -> None:
        """Hand over all of it at once."""
        _describe(request, self.content_type, self.headers, len(self.data))
        request.write(self.data)


@frozen
class Download:
    """The rest of an open, seekable file, which is closed afterwards whatever happens."""

    file: IO[bytes]
    content_type: str
    headers: Mapping[str, str] = field(factory=dict)

    async def deliver(self, request: Request) -> None:
        with self.file, ResponseProducer(request) as producer:
            start = self.file.tell()
            remaining = self.file.seek(0, io.SEEK_END) - start
            self.file.seek(start)
            _describe(request, self.content_type, self.headers, remaining)
            while remaining and request.method != b"HEAD":
                if request.channel is None:
                    raise CancelledError
                piece = self.file.read(min(remaining, _PIECE_BYTES))
                if not piece:
                    raise EOFError("the file shrank while it was being sent")
                remaining -= len(piece)
                await producer.write(piece)


def _describe(request: Request, content_type: str, headers: Mapping[str, str], size: int) -> None:
    request.setHeader(b"Content-Type", content_type)
    request.setHeader(b"Content-Length", b"%d" % size)
    for name, value in headers.items():
        request.setHeader(name, value)
