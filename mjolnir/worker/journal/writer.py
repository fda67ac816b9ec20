"""Recording what happens: in memory at once, and on disk a batch at a time."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from mjolnir.protocol.frames import MAX_FRAME_BYTES, WireError, code_of
from mjolnir.protocol.json_values import without_nulls
from mjolnir.protocol.launch import Seed
from mjolnir.protocol.outcomes import CommandOutcome
from mjolnir.protocol.state import JournalState
from mjolnir.worker.journal.journal_file import JournalFile, stamped, to_line
from mjolnir.worker.journal.recovery import recover

if TYPE_CHECKING:
    from mjolnir.protocol.records import CommandEnded, Record, TextChunk, TextRole

_BATCH_SECONDS = 0.01
# Each write costs a sync here and a commit in the daemon, and nobody reads faster than this.
_STREAM_SECONDS = 0.1
_RETRY_SECONDS = 0.5
_MERGED_CHARACTERS = 2**18
_BACKLOG_BYTES = 2**23


class Journal:
    """A session's journal. `state` is ahead of `file`, and only `file` may be shown to others."""

    def __init__(self, path: str, seed: Seed) -> None:
        self.index = recover(path, seed)
        self.file = JournalFile(path, self.state.ordinal)
        self.on_written: Callable[[], None] = lambda: None
        # Called some time after a write failed, once nothing is left to write.
        self.on_recovered: Callable[[], None] = lambda: None
        self._loop = asyncio.get_running_loop()
        self._last_batch_at = -_STREAM_SECONDS
        self._timer: asyncio.TimerHandle | None = None
        self._failing = False
        self._lines: list[bytes] = []
        self._bytes = 0
        self._chunks: list[str] = []
        self._characters = 0
        self._stream: tuple[TextRole, str | None] = ("agent", None)

    @property
    def state(self) -> JournalState:
        return self.index.state

    @property
    def backed_up(self) -> bool:
        """Whether so much is waiting for the disk that the agent should wait too."""
        return self._failing and self._bytes > _BACKLOG_BYTES

    def append(self, record: Record) -> int:
        """Record a fact. It is written within a moment, or whenever the disk next allows."""
        self._seal_text()
        record = stamped(record, self.state.ordinal + 1)
        line = to_line(record)
        if len(line) > MAX_FRAME_BYTES:
            raise WireError("invalid", f"A record may hold at most {MAX_FRAME_BYTES} bytes.")
        self.index.apply(record)
        self._lines.append(line)
        self._bytes += len(line)
        self._write_later(_BATCH_SECONDS)
        return self.state.ordinal

    def end_command(
        self,
        command_id: str,
        outcome: CommandOutcome = "succeeded",
        reason: str | None = None,
        message: str | None = None,
    ) -> None:
        ended: CommandEnded = {
            "type": "command_ended",
            "command_id": command_id,
            "outcome": outcome,
            "reason": reason,
            "message": message,
        }
        self.append(without_nulls(ended))

    def append_text(self, role: TextRole, message_id: str | None, text: str) -> None:
        """Record a chunk, in one record with its neighbours from the same message."""
        if self._stream != (role, message_id) or self._characters >= _MERGED_CHARACTERS:
            self._seal_text()
            self._stream = (role, message_id)
        self._chunks.append(text)
        self._characters += len(text)
        if self._timer is None:
            due = self._last_batch_at + _STREAM_SECONDS
            self._write_later(max(_BATCH_SECONDS, due - self._loop.time()))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Record a decision. It is on disk after the block, or else undone with a WireError."""
        self._seal_text()
        state, commands = self.state, dict(self.index.commands)
        count, size = len(self._lines), self._bytes
        try:
            yield
            self._write()
        except WireError:
            self.index.rewind(state, commands)
            del self._lines[count:]
            self._bytes = size
            raise
        self.on_written()

    def _seal_text(self) -> None:
        if self._chunks:
            text = "".join(self._chunks)
            self._chunks, self._characters = [], 0
            role, message_id = self._stream
            chunk: TextChunk = {
                "type": "text",
                "role": role,
                "text": text,
                "message_id": message_id,
            }
            self.append(without_nulls(chunk))

    def _write(self) -> None:
        if not self._lines:
            return
        try:
            self.file.append(self._lines)
        except OSError as error:
            self._failing = True
            self._write_later(_RETRY_SECONDS)
            message = f"The session's journal cannot be written: {error.strerror}."
            raise WireError(code_of(error), message) from error
        self._lines, self._bytes = [], 0
        if self._timer and not self._failing:
            self._timer.cancel()
            self._timer = None

    def _write_later(self, seconds: float) -> None:
        at = self._loop.time() + seconds
        if self._timer and not self._failing and at < self._timer.when():
            self._timer.cancel()
            self._timer = None
        if self._timer is None:
            self._timer = self._loop.call_at(at, self._write_batch)

    def _write_batch(self) -> None:
        self._seal_text()
        self._timer, self._last_batch_at = None, self._loop.time()
        with suppress(WireError):
            self._write()
            self.on_written()
            if self._failing:
                self._failing = False
                self.on_recovered()
