"""Antigravity: a log of steps. The model and the context's size are in a database apart."""

import os
import re
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from attrs import evolve

from mjolnir.monitor.adapters.base import AgentHome, TranscriptFile
from mjolnir.monitor.adapters.common import if_changed, steps
from mjolnir.monitor.adapters.database import read_database
from mjolnir.monitor.adapters.fields import Fields, parse_json
from mjolnir.monitor.adapters.lines import JsonLinesAdapter, LineContext, file_transcript
from mjolnir.monitor.adapters.programs import program
from mjolnir.monitor.adapters.tail import open_regular
from mjolnir.monitor.events import (
    AgentEvent,
    Described,
    Prompted,
    Said,
    ToolClosed,
    ToolOpened,
    TurnFinished,
    Worked,
)

_LOG = "brain/{}/.system_generated/logs/transcript.jsonl"
_MODEL = re.compile(r"Model Selection`? from .{1,100}? to (.{1,100}?)(?: \(|\.(?:\s|$))")
_SEARCHED_BYTES = 256 * 1024
_SEARCHED_SIBLINGS = 8
_LINKED_SECONDS = 3600


class AntigravityAdapter(JsonLinesAdapter):
    name = "antigravity"
    display_name = "Antigravity"

    def roots(self, home: AgentHome) -> Sequence[str]:
        return [
            os.path.join(home.path, ".gemini", product, folder)
            for product in ("antigravity-cli", "antigravity")
            for folder in ("brain", "conversations")
        ]

    def transcripts_at(self, root: str, path: str) -> Iterable[TranscriptFile]:
        base = os.path.dirname(root)
        match steps(root, path):
            case [name, ".system_generated", "logs", "transcript.jsonl" | "transcript_full.jsonl"]:
                found = _log(base, name)
            case [name] if name.endswith((".db", ".db-wal")):
                found = _log(base, name.rpartition(".")[0])
            case _:
                found = []
        return [evolve(each, parent_id=_parent(base, each)) for each in found]

    def is_process(self, argv: Sequence[str]) -> bool:
        return program(argv) == "agy"

    def parse(self, record: Fields, source: LineContext) -> Iterator[AgentEvent]:
        at, text, memory = record.time("created_at"), record.text("content"), source.memory
        if record.text("type") == "USER_INPUT":
            memory["open"] = []
            request, _, notes = text.partition("</USER_REQUEST>")
            if chosen := _MODEL.search(notes or request):
                memory.pop("generation", None)
                yield Described(model=chosen[1], at=at)
            yield Prompted(request.removeprefix("<USER_REQUEST>").strip(), at=at)
        elif record.text("source") == "SYSTEM":
            return
        elif record.text("type") == "PLANNER_RESPONSE":
            yield from _plan(record, source, at)
        elif record.text("source") == "MODEL":
            # Results carry no id, and come in the order of the calls.
            yield ToolClosed(memory["open"].pop(0), at=at) if memory.get("open") else Worked(at=at)

    def caught_up(self, source: LineContext) -> Iterator[AgentEvent]:
        name = source.transcript.session_id
        base = source.transcript.path.removesuffix(_LOG.format(name))
        if not source.memory.get("has_workspace"):
            for entry in _mentions(os.path.join(base, "history.jsonl"), name):
                if entry.text("conversationId") == name and entry.text("workspace"):
                    source.memory["has_workspace"] = True
                    yield Described(cwd=entry.text("workspace"))
        if facts := read_database(os.path.join(base, "conversations", f"{name}.db"), _generation):
            yield from if_changed(source.memory, "generation", facts)


def _plan(record: Fields, source: LineContext, at: float | None) -> Iterator[AgentEvent]:
    memory, calls = source.memory, record.each("tool_calls")
    yield from (ToolClosed(call, at=at) for call in memory.get("open", ()))
    if text := record.text("content"):
        yield Said(text, at=at)
    memory["open"] = [f"{source.line}.{index}" for index in range(len(calls))]
    for call_id, call in zip(memory["open"], calls, strict=True):
        yield ToolOpened(call_id, call.text("name"), at=at)
        # Each argument is JSON inside a string.
        cwd = parse_json(call.text("args", "Cwd")).text() or call.text("args", "Cwd")
        if os.path.isabs(cwd) and not memory.get("has_workspace"):
            yield Described(cwd=cwd, at=at)
    if not calls:
        yield TurnFinished(at=at)


def _generation(connection: sqlite3.Connection) -> Described:
    latest = connection.execute("SELECT data FROM gen_metadata ORDER BY idx DESC").fetchone()
    data = latest[0] if latest else None
    model = pick(data, 1, 19)
    return Described(
        model=model.decode(errors="replace") or None if isinstance(model, bytes) else None,
        context_tokens=Fields(pick(data, 1, 4, 5)).whole(),
    )


def _log(base: str, name: str) -> list[TranscriptFile]:
    return file_transcript(os.path.join(base, _LOG.format(name)), name)


def _parent(base: str, child: TranscriptFile) -> str | None:
    """Only the parent records the link. It is sought among the logs written at about that time."""
    if time.time() - child.modified > _LINKED_SECONDS:
        return None
    siblings: list[TranscriptFile] = []
    with suppress(OSError):
        names = set(os.listdir(os.path.join(base, "brain"))) - {child.session_id}
        siblings = [log for name in names for log in _log(base, name)]
    siblings.sort(key=lambda log: abs(log.modified - child.modified))
    for log in siblings[:_SEARCHED_SIBLINGS]:
        if any(s.text("type") == "INVOKE_SUBAGENT" for s in _mentions(log.path, child.session_id)):
            return log.session_id
    return None


def _mentions(path: str, name: str) -> list[Fields]:
    """The records near a file's end that hold this name."""
    try:
        with open_regular(path) as file:
            file.seek(max(os.fstat(file.fileno()).st_size - _SEARCHED_BYTES, 0))
            lines = file.read(_SEARCHED_BYTES).splitlines()
    except OSError:
        return []
    wanted = os.fsencode(name)
    return [parse_json(line) for line in lines if wanted in line]


_FIXED_LENGTHS = {1: 8, 5: 4}
_LONGEST_VARINT = 10


def pick(message: object, *path: int) -> object:
    """The integer or bytes at this path of field numbers. None if it is absent or malformed."""
    for number in path:
        try:
            message = dict(_fields(message)).get(number) if isinstance(message, bytes) else None
        except ValueError:
            return None
    return message


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    offset = 0
    while offset < len(data):
        key, offset = _varint(data, offset)
        number, wire_type = divmod(key, 8)
        if wire_type in _FIXED_LENGTHS:
            offset += _FIXED_LENGTHS[wire_type]
        elif wire_type == 0:
            value, offset = _varint(data, offset)
            yield number, value
        elif wire_type == 2:
            length, start = _varint(data, offset)
            offset = start + length
            yield number, data[start:offset]
        else:
            raise ValueError(f"wire type {wire_type}")
    if offset > len(data):
        raise ValueError("cut short")


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[offset : offset + _LONGEST_VARINT]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, offset + index + 1
    raise ValueError("a number has no end")
