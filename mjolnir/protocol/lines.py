"""Splitting a byte stream into lines, in linear time and bounded memory."""

from __future__ import annotations

from collections.abc import Iterator


class LineSplitter:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._partial = bytearray()
        self._skipping = False

    def feed(self, data: bytes) -> Iterator[bytes | None]:
        """Each line that `data` completes, and one None as soon as a line passes the limit."""
        *lines, rest = data.split(b"\n")
        for line in lines:
            if self._skipping:
                self._skipping = False
                continue
            if self._partial:
                line = b"".join((self._partial, line))
                self._partial.clear()
            yield line if len(line) <= self._limit else None
        if not self._skipping:
            self._partial += rest
            if len(self._partial) > self._limit:
                self._partial.clear()
                self._skipping = True
                yield None
