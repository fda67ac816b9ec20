"""What the dashboard remembers between runs: choices, pane sizes and unsent drafts."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from mjolnir.cli.machine.config_files import replace_file
from mjolnir.protocol import Json

VERSION = 1


def read_stored(file: Path) -> Json | None:
    """Empty if it is missing or damaged, and None if another version wrote it."""
    with suppress(OSError, ValueError):
        if isinstance(stored := json.loads(file.read_bytes()), dict):
            return stored if stored.get("version") == VERSION else None
    return {}


def write_stored(file: Path, content: Json) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(str(file), json.dumps({**content, "version": VERSION}))


def forget_drafts(data_directory: str, session_id: str) -> None:
    """What any dashboard on this machine has kept of a session's text."""
    for directory in Path(data_directory, "dashboard").glob("*/"):
        SavedState(directory / "memory.json").put(f"draft {session_id}", None)
        for file in directory.glob("outbox/*.json"):
            if (read_stored(file) or {}).get("prompt", {}).get("session_id") == session_id:
                file.unlink()


class SavedState:
    """The file is read again before each change, so two dashboards keep each other's."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._known = read_stored(file) or {}

    def get(self, key: str, default: Any = None) -> Any:
        return self._known.get(key, default)

    def put(self, key: str, value: object) -> None:
        """An empty value forgets the key. If the file cannot be written, it lasts for this run."""
        if (value or None) == self._known.get(key):
            return
        stored = read_stored(self._file)
        for content in (self._known, {} if stored is None else stored):
            content.pop(key, None)
            content.update({key: value} if value else {})
        if stored is not None:
            with suppress(OSError):
                write_stored(self._file, stored)
