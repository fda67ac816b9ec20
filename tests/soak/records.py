"""A file of JSON lines that many processes append to, and how it describes a file."""

import hashlib
import json
import os
import time
from pathlib import Path


class Record:
    def __init__(self, path: Path) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)

    def note(self, what: str, /, **fields: object) -> None:
        """One write, so that neither a kill nor another writer can split the line."""
        line = json.dumps({"at": time.monotonic(), "what": what, **fields})
        os.write(self._file, f"{line}\n".encode())


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:12]


def describe(path: Path) -> str:
    if path.is_symlink():
        return f"link to {os.readlink(path)}"
    return f"{path.stat().st_mode & 0o777:o} {digest(path.read_bytes())}"
