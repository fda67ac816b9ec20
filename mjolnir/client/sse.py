"""Reading server-sent events."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Frame(NamedTuple):
    event: str
    data: bytes
    id: str | None


def frames(chunks: Iterable[bytes]) -> Iterator[Frame]:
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
            yield Frame(event, b"\n".join(data), fields.get(b"id", b"").decode() or None)
        fields, data = {}, []


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    parts: list[bytes] = []
    for chunk in chunks:
        *endings, rest = chunk.split(b"\n")
        for ending in endings:
            yield b"".join([*parts, ending]).removesuffix(b"\r")
            parts = []
        parts.append(rest)
