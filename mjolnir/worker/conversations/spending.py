"""What a running turn has spent so far, read from the agent's own transcripts."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone

from mjolnir.harnesses.loose_json import text_at
from mjolnir.harnesses.storage import PaidResponse, TranscriptStorage
from mjolnir.protocol import Json
from mjolnir.protocol.frames import MAX_AGENT_LINE_BYTES
from mjolnir.worker.conversations.transcripts import folders_of, logs_of

# How much one call reads, so that a long conversation never stalls the worker.
_BYTES_AT_ONCE = 2**22


class TranscriptSpending:
    """A reader of one conversation's spending, from turn to turn. It reads each line once."""

    def __init__(self, storage: TranscriptStorage, home: str, native_id: str) -> None:
        self._storage = storage
        self._home = home
        self.native_id = native_id
        self._folders: list[str] = []
        self._offsets: dict[str, int] = {}
        self._memories: dict[str, Json] = {}
        # By name, with the time at which each was first logged. A copy has a later one.
        self._responses: dict[str, tuple[str, PaidResponse]] = {}
        self.is_behind = False

    def since(self, began_ms: int) -> dict[str, list[int]]:
        """The tokens of each model, as `Counts` has them."""
        for record, memory in self._new_records():
            at = text_at(record, "timestamp") or ""
            for response in self._storage.responses(record, memory):
                name = response.name or at
                self._responses[name] = self._responses.get(name, (at,))[0], response
        began = datetime.fromtimestamp(began_ms / 1000, timezone.utc)
        earliest = began.replace(tzinfo=None).isoformat(timespec="milliseconds")
        totals: dict[str, list[int]] = {}
        for at, (_, model, counts) in self._responses.values():
            if at >= earliest:
                totals[model] = [sum(pair) for pair in zip(totals.get(model, [0] * 5), counts)]
        return totals

    def _new_records(self) -> Iterator[tuple[Json, Json]]:
        room = _BYTES_AT_ONCE
        for path in self._logs():
            with suppress(OSError), open(path, "rb") as file:
                file.seek(self._offsets.get(path, 0))
                while room > 0 and _is_whole(line := file.readline(MAX_AGENT_LINE_BYTES)):
                    room -= len(line)
                    self._offsets[path] = file.tell()
                    with suppress(ValueError, RecursionError):
                        yield json.loads(line), self._memories.setdefault(path, {})
        self.is_behind = room <= 0

    def _logs(self) -> list[str]:
        found: dict[str, list[str]] = {}
        with suppress(OSError):
            for folder in self._folders or folders_of(self._storage, self._home, None):
                found[folder] = logs_of(self._storage, folder, self.native_id)
        self._folders = [folder for folder, paths in found.items() if paths]
        return [path for paths in found.values() for path in paths]


def _is_whole(line: bytes) -> bool:
    """Or else too long to wait for."""
    return line.endswith(b"\n") or len(line) == MAX_AGENT_LINE_BYTES
