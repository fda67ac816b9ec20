"""Reading a transcript that its agent may have compressed whole, with Zstandard."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

from mjolnir.monitor.adapters.tail import BATCH_BYTES, LONGEST_LINE, Tail, fingerprint, open_regular

SUFFIX = ".zst"

_LARGEST_BATCH = 64 * 2**20
_MOST_BYTES = 4 * 2**30


@contextmanager
def open_lines(path: str, offset: int = 0) -> Iterator[BinaryIO]:
    """From that offset of the text. A damaged file raises `OSError`."""
    with open_regular(path) as file:
        if not path.endswith(SUFFIX):
            file.seek(offset)
            yield file
            return
        import zstandard

        try:
            text = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            text.seek(offset)
            yield io.BufferedReader(text)
        except zstandard.ZstdError as error:
            raise OSError(f"{path} is damaged: {error}") from None


def tail_compressed(path: str, position: Mapping[str, Any]) -> Tail:
    """Each batch decompresses all that came before it, so batches double in size."""
    with open_regular(path) as file:
        mark = fingerprint(file, file.seek(0, io.SEEK_END))
    was_replaced = position.get("fingerprint", mark) != mark
    offset = 0 if was_replaced else position.get("offset", 0)
    if offset > _MOST_BYTES:
        raise OSError(f"{path} holds more than {_MOST_BYTES} bytes")
    size = min(max(offset, BATCH_BYTES), _LARGEST_BATCH)
    with open_lines(path, offset) as text:
        block = text.read(size) + text.readline(LONGEST_LINE)
    position = {"offset": offset + len(block), "fingerprint": mark}
    return Tail(block.splitlines(), position, len(block) >= size, was_replaced)
