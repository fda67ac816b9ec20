"""The journal on disk: a header, a snapshot, then one record a line, each behind its CRC-32."""

from __future__ import annotations

import json
import os
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, cast

from mjolnir.protocol.frames import encode
from mjolnir.protocol.launch import Seed
from mjolnir.system.platform import sync_content, sync_file
from mjolnir.system.worker_directory import open_private
from mjolnir.worker.journal.index import JournalIndex

if TYPE_CHECKING:
    from mjolnir.protocol.records import Record

MAGIC = b"mjolnir-journal"
FORMAT = 1
HEADER = b"%s %d\n" % (MAGIC, FORMAT)

_CHECKSUM_BYTES = 9
_READ_BYTES = 2**18


class JournalCursor(NamedTuple):
    """A reader's position: the last record that it has, and where the next one starts."""

    ordinal: int
    offset: int


def stamped(record: Record, ordinal: int) -> Record:
    return cast("Record", {"n": ordinal, "at": time.time_ns() // 10**6, **record})


def to_line(value: object) -> bytes:
    frame = encode(value)
    return b"%08x %s" % (zlib.crc32(frame), frame)


def from_line(line: bytes) -> Any:
    """What a line holds, or None if it is torn or damaged."""
    frame = line[_CHECKSUM_BYTES:]
    intact = frame and line.startswith(b"%08x " % zlib.crc32(frame))
    return json.loads(frame) if intact else None


def write_journal(path: str, snapshot: Seed, lines: Iterable[bytes]) -> None:
    """Replace the file, whole or not at all."""
    partial = f"{path}.new"
    try:
        with open(partial, "wb", opener=open_private) as file:
            file.write(HEADER + to_line(snapshot))
            file.writelines(lines)
            file.flush()
            sync_file(file.fileno())
        os.replace(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial)
    directory = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        sync_file(directory)
    finally:
        os.close(directory)


class JournalFile:
    """An intact journal, open for appending and reading. All that it shows is on disk."""

    def __init__(self, path: str, ordinal: int) -> None:
        self._path = path
        self.ordinal = ordinal
        self._open()

    def append(self, lines: list[bytes]) -> None:
        """Write and sync a batch. After an OSError none of it is in the file."""
        batch = memoryview(b"".join(lines))
        written = 0
        try:
            while written < len(batch):
                written += os.pwrite(self._descriptor, batch[written:], self._end + written)
            sync_content(self._descriptor)
        except OSError:
            os.ftruncate(self._descriptor, self._end)
            raise
        self._end += written
        self.ordinal += len(lines)

    def cursor(self, after: int) -> JournalCursor:
        if after == self.ordinal:
            return JournalCursor(after, self._end)
        skipped = islice(self._lines(self._start), after - self.base)
        return JournalCursor(after, self._start + sum(map(len, skipped)))

    def read(self, cursor: JournalCursor) -> tuple[bytes, JournalCursor]:
        """The next few records as frames, and the position after them."""
        frames, offset = [], cursor.offset
        for line in self._lines(offset):
            frames.append(memoryview(line)[_CHECKSUM_BYTES:])
            offset += len(line)
            if offset - cursor.offset >= _READ_BYTES:
                break
        return b"".join(frames), JournalCursor(cursor.ordinal + len(frames), offset)

    def trim(self, through: int) -> None:
        """Fold the records up to that ordinal into the snapshot. Cursors must be made anew."""
        if through <= self.base:
            return
        lines = self._lines(len(HEADER))
        index = JournalIndex(from_line(next(lines)))
        for line in islice(lines, through - self.base):
            index.apply(from_line(line))
        try:
            write_journal(self._path, index.to_seed(), lines)
        finally:
            # Even a failure may have come after the new file took the name.
            os.close(self._descriptor)
            self._open()

    def _open(self) -> None:
        self._descriptor = os.open(self._path, os.O_RDWR)
        self._end = os.fstat(self._descriptor).st_size
        snapshot = next(self._lines(len(HEADER)))
        self.base: int = from_line(snapshot)["state"]["ordinal"]
        self._start = len(HEADER) + len(snapshot)

    def _lines(self, offset: int) -> Iterator[bytes]:
        file: BinaryIO
        with open(self._descriptor, "rb", buffering=2**16, closefd=False) as file:
            file.seek(offset)
            while offset < self._end and (line := file.readline()):
                offset += len(line)
                yield line
