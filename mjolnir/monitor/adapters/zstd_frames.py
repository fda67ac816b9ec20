"""Reading the lines that a file of back-to-back Zstandard frames has gained."""

from collections.abc import Mapping
from typing import Any, BinaryIO

from mjolnir.monitor.adapters.tail import BATCH_BYTES, LONGEST_LINE, Tail, fingerprint, open_regular

_MAGIC = b"\x28\xb5\x2f\xfd"
# Fed this much, a decompressor yields at most about 16 MB.
_STEP_BYTES = 512
_SEARCHED_BYTES = 4096


def tail_frames(path: str, position: Mapping[str, Any]) -> Tail:
    """A half-written frame waits. One that is damaged, or beyond `LONGEST_LINE`, is left out."""
    offset = position.get("offset", 0)
    with open_regular(path) as file:
        was_replaced = fingerprint(file, offset) != position.get("fingerprint", 0)
        start = offset = 0 if was_replaced else offset
        lines: list[bytes] = []
        size = 0
        while not (has_more := max(size, offset - start) >= BATCH_BYTES):
            content, end = _frame(file, offset)
            if end == offset:
                break
            lines += content.splitlines()
            size, offset = size + len(content), end
        position = {"offset": offset, "fingerprint": fingerprint(file, offset)}
        return Tail(lines, position, has_more, was_replaced)


def first_line(path: str) -> bytes:
    with open_regular(path) as file:
        return _frame(file, 0)[0].partition(b"\n")[0]


def _frame(file: BinaryIO, offset: int) -> tuple[bytes, int]:
    """What the frame at `offset` holds, and where to go on from."""
    import zstandard

    decompressor = zstandard.ZstdDecompressor().decompressobj()
    content = bytearray()
    file.seek(offset)
    try:
        while len(content) <= LONGEST_LINE:
            if decompressor.eof:
                return bytes(content), file.tell() - len(decompressor.unused_data)
            if not (data := file.read(_STEP_BYTES)):
                return b"", offset
            content += decompressor.decompress(data)
    except zstandard.ZstdError:
        pass
    return b"", _next_frame(file, offset)


def _next_frame(file: BinaryIO, offset: int) -> int:
    """Or, if none is near, a place before which none begins."""
    file.seek(offset + 1)
    block = file.read(_SEARCHED_BYTES)
    found = block.find(_MAGIC)
    return offset + 1 + found if found >= 0 else offset + max(len(block) - len(_MAGIC), 0)
