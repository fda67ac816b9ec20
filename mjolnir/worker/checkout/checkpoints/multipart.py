"""Several streams in one: after a header, each part is pieces led by their size, then a zero."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from mjolnir.protocol.frames import WireError
from mjolnir.system.paths import CHUNK_BYTES

_HEADER = b"mjolnir-parcel 1\n"


def wrap(parts: Iterable[Iterable[bytes]]) -> Iterator[bytes]:
    yield _HEADER
    for part in parts:
        for piece in filter(None, part):
            yield len(piece).to_bytes(4, "big") + piece
        yield bytes(4)


class Multipart:
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._chunk: BinaryIO = io.BytesIO()
        if self._read(len(_HEADER)) != _HEADER:
            raise WireError("failed", "the transfer is not in the expected format")

    def part(self) -> Iterator[bytes]:
        """The next part. It must be read to its end before another is."""
        while size := int.from_bytes(self._read(4), "big"):
            if size > CHUNK_BYTES:
                raise WireError("failed", "the transfer is damaged")
            yield self._read(size)

    def _read(self, size: int) -> bytes:
        data = self._chunk.read(size)
        while len(data) < size:
            chunk = next(self._chunks, None)
            if chunk is None:
                raise WireError("failed", "the transfer ended before all of it had arrived")
            self._chunk = io.BytesIO(chunk)
            data += self._chunk.read(size - len(data))
        return data
