"""DeepSeek Harness: typed events, compressed a batch at a time."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from attrs import evolve

from mjolnir.monitor.adapters.base import AgentHome, TranscriptFile
from mjolnir.monitor.adapters.common import line_name, question, todo_list, tokens
from mjolnir.monitor.adapters.fields import Fields, parse_json
from mjolnir.monitor.adapters.lines import (
    JsonLinesAdapter,
    LineContext,
    file_transcript,
    first_record,
    overridden,
)
from mjolnir.monitor.adapters.programs import is_from_package, program
from mjolnir.monitor.adapters.tail import Tail
from mjolnir.monitor.adapters.zstd_frames import first_line, tail_frames
from mjolnir.monitor.events import (
    AgentEvent,
    Described,
    Errored,
    Interrupted,
    PermissionAnswered,
    PermissionAsked,
    Prompted,
    Said,
    ToolClosed,
    ToolOpened,
    TurnFinished,
    Used,
)

_LOG = re.compile(r"session(?:\.v(\d{1,6}))?\.jsonl(\.zstd)?")
_VERSIONS = (3, 4)


class DshAdapter(JsonLinesAdapter):
    name = "dsh"
    display_name = "DeepSeek Harness"
    holds_transcript_open = True

    def roots(self, home: AgentHome) -> Sequence[str]:
        return [os.path.join(overridden(home, "DSH_HOME", ".dsh"), "sessions")]

    def transcripts_at(self, root: str, path: str) -> Iterable[TranscriptFile]:
        directory, name = os.path.split(path)
        # The process that has the lock open runs the session.
        if name != "session.lock" and not _LOG.fullmatch(name):
            return ()
        with suppress(OSError, ValueError):
            # A migration leaves the older generations in place.
            logs = filter(None, map(_LOG.fullmatch, os.listdir(directory)))
            path = os.path.join(directory, max(logs, key=lambda m: (int(m[1] or 0), m[0]))[0])
            header = parse_json(first_line(path)) if path.endswith(".zstd") else first_record(path)
            parent = header.text("parentSession") if header.text("origin") == "subagent" else ""
            return file_transcript(path, os.path.basename(directory), parent or None)
        return ()

    def is_process(self, argv: Sequence[str]) -> bool:
        return program(argv) == "dsh" or is_from_package(argv, "@deepseek-ai/dsh")

    def tail(self, path: str, position: Mapping[str, Any]) -> Tail:
        if path.endswith(".zstd"):
            return tail_frames(path, position)
        return super().tail(path, position)

    def parse(self, record: Fields, source: LineContext) -> Iterator[AgentEvent]:
        if record.text("type") == "session":
            at, version = record.time("createdAt"), record.whole("version")
            yield Described(cwd=record.text("cwd") or None, at=at)
            if version not in _VERSIONS:
                source.memory["is_unreadable"] = True
                message = f"This session's log has format {version}; Mjolnir reads 3 and 4"
                yield Errored(message, "unsupported_format", "terminal", at=at)
        elif not source.memory.get("is_unreadable"):
            kind, data, at = record.text("type"), record.at("data"), record.time("time")
            yield from _turn(kind, data, source, at)
            yield from _tool(kind, data, at)


def _turn(kind: str, data: Fields, source: LineContext, at: float | None) -> Iterator[AgentEvent]:
    match kind, data.text("reason", "kind"):
        case "turn/start", _:
            yield Prompted(at=at)
        case "user/message", _ if data.text("source", "kind") == "user":
            yield Prompted(data.prose("content"), at=at)
        case "request/context", _:
            window = data.count("contextWindow") or None
            yield Described(model=data.text("model") or None, context_window=window, at=at)
        case "assistant/message", _:
            yield from _answer(data, source, at)
        case "llm/retry", _:
            yield evolve(
                _failure(data.at("failure"), at),
                phase="retrying",
                attempt=data.whole("retry"),
                max_attempts=data.whole("maxRetries"),
                retry_in_ms=data.whole("delayMs"),
            )
        case "turn/end", "aborted" | "interrupted":
            yield Interrupted(at=at)
        case "turn/end", "error":
            yield _failure(data.at("reason", "error"), at)
            yield TurnFinished(at=at)
        case "turn/end", _:
            yield TurnFinished(at=at)


def _tool(kind: str, data: Fields, at: float | None) -> Iterator[AgentEvent]:
    match kind:
        case "tool/call":
            asked = question(parse_json(data.text("arguments")))
            yield ToolOpened(data.text("callId"), data.text("name"), asked, at=at)
        case "tool/result":
            call = data.text("message", "source", "callId") or data.text("message", "toolCallId")
            yield ToolClosed(call, at=at)
        case "approval/asked":
            yield PermissionAsked(data.text("id"), at=at)
        case "approval/decided":
            yield PermissionAnswered(data.text("id"), at=at)
        case "todo/write":
            yield from todo_list(data, "todos", "content", at)


def _failure(error: Fields, at: float | None) -> Errored:
    message = error.text("message") or "The request failed"
    return Errored(message, error.text("code") or None, "terminal", error.whole("status"), at=at)


def _answer(data: Fields, source: LineContext, at: float | None) -> Iterator[AgentEvent]:
    message, usage = data.at("message"), data.at("usage")
    model = message.text("source", "model") or None
    used = tokens(usage, "inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
    context = usage.count("totalTokens") or used.total or None
    yield Described(model=model, context_tokens=context, at=at)
    if used.total:
        # A fork keeps the ids of the messages that it copies.
        yield Used(message.text("id") or line_name(source), used, model, at=at)
    blocks = [
        block.text("text") for block in message.each("content") if block.text("type") == "text"
    ]
    if any(blocks):
        yield Said("\n".join(blocks), at=at)
