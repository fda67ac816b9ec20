"""Pi: a header, and then an entry for each message."""

import os
from collections.abc import Iterable, Iterator, Sequence

from mjolnir.harnesses.model_names import served_by
from mjolnir.monitor.adapters.base import AgentHome, TranscriptFile
from mjolnir.monitor.adapters.common import line_name, tokens
from mjolnir.monitor.adapters.fields import Fields
from mjolnir.monitor.adapters.lines import (
    JsonLinesAdapter,
    LineContext,
    file_transcript,
    first_record,
    overridden,
)
from mjolnir.monitor.adapters.programs import program
from mjolnir.monitor.events import (
    AgentEvent,
    Described,
    Errored,
    Interrupted,
    Prompted,
    Said,
    ToolClosed,
    ToolOpened,
    TurnFinished,
    Used,
)


class PiAdapter(JsonLinesAdapter):
    name = "pi"
    display_name = "Pi"

    def roots(self, home: AgentHome) -> Sequence[str]:
        sessions = os.path.join(overridden(home, "PI_CODING_AGENT_DIR", ".pi/agent"), "sessions")
        return [overridden(home, "PI_CODING_AGENT_SESSION_DIR", sessions)]

    def transcripts_at(self, root: str, path: str) -> Iterable[TranscriptFile]:
        if not path.endswith(".jsonl"):
            return ()
        parent = first_record(path).text("parentSession")
        return file_transcript(path, _stem(path), _stem(parent) or None)

    def is_process(self, argv: Sequence[str]) -> bool:
        return program(argv) == "pi"

    def parse(self, record: Fields, source: LineContext) -> Iterator[AgentEvent]:
        at, message = record.time("timestamp"), record.at("message")
        match record.text("type"), message.text("role"):
            case "session", _:
                yield Described(cwd=record.text("cwd") or None, at=at)
            case "model_change", _:
                yield Described(model=record.text("modelId") or None, at=at)
            case "compaction", _:
                yield TurnFinished(explicit=False, at=at)
            case "message", "user":
                source.memory.pop("has_failed", None)
                yield Prompted(message.prose("content"), at=at)
            case "message", "toolResult":
                yield ToolClosed(message.text("toolCallId"), at=at)
            case "message", "assistant":
                yield from _usage(record, source, at)
                yield from _answer(message, source, at)


def _stem(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl")


def _usage(record: Fields, source: LineContext, at: float | None) -> Iterator[AgentEvent]:
    message = record.at("message")
    usage, model = (
        message.at("usage"),
        served_by(message.text("provider"), message.text("model")) or None,
    )
    used = tokens(usage, "input", "output", "cacheRead", "cacheWrite")
    context = usage.count("totalTokens") or used.total or None
    yield Described(model=model, context_tokens=context, at=at)
    if used.total:
        # A fork copies entries with their short ids and their times, so it counts nothing twice.
        entry = record.text("id")
        response = f"{entry}@{at}" if entry and at else line_name(source)
        yield Used(response, used, model, usage.number("cost", "total") or None, at=at)


def _answer(message: Fields, source: LineContext, at: float | None) -> Iterator[AgentEvent]:
    reason = message.text("stopReason")
    # Another answer is the only sign that a failure was not final.
    if source.memory.pop("has_failed", False):
        yield Errored("The request was retried", phase="retrying", at=at)
    if text := message.prose("content"):
        yield Said(text, at=at)
    if reason == "aborted":
        yield Interrupted(at=at)
    elif reason == "error":
        source.memory["has_failed"] = True
        yield Errored(message.text("errorMessage") or "The request failed", phase="terminal", at=at)
        yield TurnFinished(at=at)
    else:
        calls = [block for block in message.each("content") if block.text("type") == "toolCall"]
        yield from (ToolOpened(call.text("id"), call.text("name"), at=at) for call in calls)
        if not calls:
            yield TurnFinished(explicit=reason == "stop", at=at)
