"""Finding the latest record of a kind in a file of JSON lines that an agent is writing."""

from __future__ import annotations

import os

from mjolnir.protocol import Json
from mjolnir.protocol.json_values import parse_object

_TAIL_BYTES = 2**18


def last_record(path: str, record_type: str) -> Json:
    """Empty if there is none near the end."""
    try:
        # The agent could have put a pipe there.
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
            lines = file.read(_TAIL_BYTES).split(b"\n")
    except OSError:
        return {}
    records = (parse_object(line) for line in reversed(lines) if record_type.encode() in line)
    return next((each for each in records if each and each.get("type") == record_type), {})
