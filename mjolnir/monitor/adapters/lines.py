"""The common part of adapters whose transcripts are files that grow by lines."""

import os
import stat
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

from attrs import define

from mjolnir.monitor.adapters.base import Adapter, AgentHome, Batch, Cursor, TranscriptFile
from mjolnir.monitor.adapters.compressed import open_lines
from mjolnir.monitor.adapters.fields import Fields, parse_json
from mjolnir.monitor.adapters.tail import LONGEST_LINE, Tail, open_regular, tail
from mjolnir.monitor.events import AgentEvent, Restarted


@define
class LineContext:
    """What a parser knows besides the line in hand."""

    transcript: TranscriptFile
    memory: dict[str, Any]
    """The parser's own, to change. Small and JSON: it is stored in the cursor."""
    line: int = 0
    """Counts the lines that are not blank, to name a record that has no id."""


class LineAdapter(Adapter):
    @abstractmethod
    def parse_line(self, line: bytes, source: LineContext) -> Iterable[AgentEvent]: ...

    def is_whole(self, line: bytes) -> bool:
        """Whether a last line with no ending can be read already."""
        return False

    def caught_up(self, source: LineContext) -> Iterable[AgentEvent]:
        """What the files beside the transcript add, each time its end is reached. Blocks."""
        return ()

    def tail(self, path: str, position: Mapping[str, Any]) -> Tail:
        """Blocks."""
        return tail(path, position, self.is_whole)

    def read(self, transcript: TranscriptFile, cursor: Cursor) -> Batch:
        try:
            new = self.tail(transcript.path, cursor.get("position", {}))
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return Batch((), cursor, is_gone=True)
        events: list[AgentEvent] = []
        if new.was_replaced:
            events, cursor = [Restarted()], {}
        source = LineContext(transcript, deepcopy(cursor.get("memory", {})), cursor.get("line", 0))
        for line in new.lines:
            if line and not line.isspace():
                source.line += 1
                events += self.parse_line(line, source)
        if not new.has_more:
            events += self.caught_up(source)
        cursor = {"position": new.position, "memory": source.memory, "line": source.line}
        return Batch(events, cursor, new.has_more)


class JsonLinesAdapter(LineAdapter):
    @abstractmethod
    def parse(self, record: Fields, source: LineContext) -> Iterable[AgentEvent]:
        """Malformed lines never get here. A record of an unknown type should yield nothing."""

    def parse_line(self, line: bytes, source: LineContext) -> Iterable[AgentEvent]:
        record = parse_json(line)
        return self.parse(record, source) if record else ()

    def is_whole(self, line: bytes) -> bool:
        return line.rstrip().endswith(b"}") and bool(parse_json(line))


def file_transcript(
    path: str, session_id: str, parent_id: str | None = None
) -> list[TranscriptFile]:
    """The one transcript that is this file, or none if there is no such file."""
    try:
        status = os.stat(path)
    except OSError:
        return []
    if not stat.S_ISREG(status.st_mode):
        return []
    return [TranscriptFile(session_id, path, status.st_mtime, status.st_size, parent_id)]


def first_record(path: str) -> Fields:
    """A transcript's header. Empty if it is unreadable or half-written."""
    try:
        with open_lines(path) as file:
            return parse_json(file.readline(LONGEST_LINE))
    except OSError:
        return Fields()


def json_file(path: str) -> Fields:
    """A whole small file. Empty if it is unreadable or half-written."""
    try:
        with open_regular(path) as file:
            return parse_json(file.read(LONGEST_LINE))
    except OSError:
        return Fields()


def overridden(home: AgentHome, variable: str, default: str) -> str:
    """The directory in `variable` if that is absolute, or else `default` under the home."""
    value = home.environ.get(variable, "")
    return os.path.normpath(value) if os.path.isabs(value) else os.path.join(home.path, default)
