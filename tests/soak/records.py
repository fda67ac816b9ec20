"""A file of JSON lines that many processes append to."""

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
