"""Reading the lines that a file has gained."""

import os
import stat
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from io import BytesIO
from typing import Any, BinaryIO
from zlib import crc32

from attrs import frozen

BATCH_BYTES = 1024 * 1024
LONGEST_LINE = 32 * 1024 * 1024
_SAMPLE_BYTES = 1024


@frozen
class Tail:
    lines: list[bytes]
    """Without their endings. A line longer than `LONGEST_LINE` is left out."""
    position: dict[str, Any]
    has_more: bool
    was_replaced: bool
    """If so, `lines` are from the start of the file."""


def open_regular(path: str) -> BinaryIO:
    """Raises FileNotFoundError for a pipe or a device, on which a reader could hang."""
    file = open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK))  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise FileNotFoundError(f"{path} is not a regular file")
    return file


def fingerprint(file: BinaryIO, offset: int) -> int:
    """Of both ends of what has been read. A size or an inode would miss a rewrite in place."""
    length = min(offset, _SAMPLE_BYTES)
    descriptor = file.fileno()
    return crc32(os.pread(descriptor, length, 0) + os.pread(descriptor, length, offset - length))


def tail(path: str, position: Mapping[str, Any], is_whole: Callable[[bytes], bool]) -> Tail:
    """About `BATCH_BYTES` of lines. A last line with no ending waits, unless it `is_whole`."""
    offset, is_skipping = position.get("offset", 0), position.get("is_skipping", False)
    with open_regular(path) as file:
        was_replaced = fingerprint(file, offset) != position.get("fingerprint", 0)
        if was_replaced:
            offset, is_skipping = 0, False
        file.seek(offset)
        block = file.read(BATCH_BYTES)
        has_more = len(block) == BATCH_BYTES
        if has_more and not is_skipping:
            block += file.readline(LONGEST_LINE)
        lines, rest = _split(block if offset else block.removeprefix(BOM_UTF8))
        if is_skipping and lines:
            lines, is_skipping = lines[1:], False
        if is_skipping or len(rest) > LONGEST_LINE:
            rest, is_skipping = b"", True
        elif rest and is_whole(rest):
            lines, rest = [*lines, rest], b""
        end = offset + len(block) - len(rest)
        return Tail(
            [line.removesuffix(b"\r") for line in lines if len(line) <= LONGEST_LINE],
            {"offset": end, "is_skipping": is_skipping, "fingerprint": fingerprint(file, end)},
            has_more and end > offset,
            was_replaced,
        )


def _split(block: bytes) -> tuple[list[bytes], bytes]:
    """The whole lines, and the rest. This finds line ends many times faster than `bytes.split`."""
    lines = BytesIO(block).readlines()
    rest = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
    return [line[:-1] for line in lines], rest
