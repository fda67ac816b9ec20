"""GitHub Copilot CLI: a log of typed events. Input tokens are told only as running totals."""

import os
from collections.abc import Iterable, Iterator, Sequence

from attrs import astuple

from mjolnir.model.tokens import Tokens
from mjolnir.monitor.adapters.base import Home, Transcript
from mjolnir.monitor.adapters.common import line_name, question, steps
from mjolnir.monitor.adapters.fields import Fields
from mjolnir.monitor.adapters.lines import JsonLinesAdapter, Source, file_transcript, overridden
from mjolnir.monitor.adapters.programs import program
from mjolnir.monitor.events import (
    ChildEnded,
    ChildStarted,
    Described,
    Errored,
    Event,
    Interrupted,
    PermissionAnswered,
    PermissionAsked,
    Prompted,
    Said,
    ToolClosed,
    ToolOpened,
    TurnEnded,
    Used,
    Worked,
)

_MODEL_KEYS = ("newModel", "chosenModel", "model", "currentModel", "selectedModel")


class Copilot(JsonLinesAdapter):
    name = "copilot"
    display_name = "GitHub Copilot"

    def roots(self, home: Home) -> Sequence[str]:
        return [os.path.join(overridden(home, "COPILOT_HOME", ".copilot"), "session-state")]

    def transcripts_at(self, root: str, path: str) -> Iterable[Transcript]:
        match steps(root, path):
            case [name, "events.jsonl"]:
                return file_transcript(path, name)
        return ()

    def is_process(self, argv: Sequence[str]) -> bool:
        return program(argv) == "copilot"

    def parse(self, record: Fields, source: Source) -> Iterator[Event]:
        kind, data, at = record.text("type"), record.at("data"), record.time("timestamp")
        match kind:
            case "subagent.started":
                yield ChildStarted(data.text("toolCallId"), at=at)
            case "subagent.completed" | "subagent.failed":
                yield ChildEnded(data.text("toolCallId"), at=at)
            case "permission.requested":
                yield PermissionAsked(data.text("requestId"), at=at)
            case "permission.completed":
                yield PermissionAnswered(data.text("requestId"), at=at)
            # A sub-agent's own conversation is in this file too. Only its tokens count here.
            case _ if not record.text("agentId") and not data.text("parentToolCallId"):
                yield from _facts(kind, data, source, at)
                yield from _activity(kind, data, source, at)
        yield from _usage(record, source, at)


def _facts(kind: str, data: Fields, source: Source, at: float | None) -> Iterator[Event]:
    model = next(
        (name for key in _MODEL_KEYS if (name := data.text(key)) not in ("", "auto")), None
    )
    source.memory["model"] = model or source.memory.get("model")
    context = data if kind == "session.context_changed" else data.at("context")
    facts = Described(
        cwd=context.text("cwd") or None,
        git_branch=context.text("branch") or None,
        model=model,
        agent_version=data.text("copilotVersion") or None,
        context_tokens=data.count("currentTokens") or None,
        at=at,
    )
    if facts != Described(at=at):
        yield facts


def _activity(kind: str, data: Fields, source: Source, at: float | None) -> Iterator[Event]:
    memory = source.memory
    match kind:
        case "user.message":
            memory["in_turn"] = True
            yield Prompted(data.text("content"), at=at)
        case "assistant.turn_start":
            memory["in_turn"] = True
            yield Worked(at=at)
        case "assistant.message":
            yield Said(data.text("content"), at=at) if data.text("content") else Worked(at=at)
        case "assistant.turn_end":
            memory["in_turn"] = False
            yield TurnEnded(at=at)
        case "session.compaction_start":
            yield Worked(at=at)
        case "session.compaction_complete" if not memory.get("in_turn"):
            yield TurnEnded(at=at)
        case _ if kind == "tool.user_requested" or data.flag("isUserRequested"):
            memory["users_call"] = data.text("toolCallId")
        case _ if data.text("toolCallId") == (memory.get("users_call") or None):
            pass
        case "tool.execution_start":
            asked = question(data.at("arguments"))
            yield ToolOpened(data.text("toolCallId"), data.text("toolName"), asked, at=at)
        case "tool.execution_complete":
            yield ToolClosed(data.text("toolCallId"), at=at)
        case "abort":
            memory["in_turn"] = False
            yield Interrupted(at=at)
        case "session.error":
            message, status = data.text("message") or "The request failed", data.whole("statusCode")
            yield Errored(message, data.text("errorType") or None, "terminal", status, at=at)


def _usage(record: Fields, source: Source, at: float | None) -> Iterator[Event]:
    """The totals include the output that each message has told, so only what is new is added."""
    data, counted = record.at("data"), source.memory.setdefault("counted", {})
    totals = {model: _total(metrics) for model, metrics in data.items("modelMetrics")}
    if record.text("type") == "assistant.message":
        model = data.text("model") or source.memory.get("model") or ""
        so_far = Tokens(*counted.get(model, ())).output
        totals = {model: Tokens(output=so_far + data.count("outputTokens"))}
    for model, total in totals.items():
        before = counted.get(model) or astuple(Tokens())
        counted[model] = list(map(max, astuple(total), before))
        added = Tokens(*(now - then for now, then in zip(counted[model], before, strict=True)))
        if added.total:
            response = f"{record.text('id') or line_name(source)}:{model}"
            yield Used(response, added, model or None, at=at)


def _total(metrics: Fields) -> Tokens:
    usage = metrics.at("usage")
    read = usage.count("cacheReadTokens")
    uncached = metrics.whole("tokenDetails", "input", "tokenCount")
    if uncached is None:
        uncached = max(usage.count("inputTokens") - read, 0)
    return Tokens(uncached, usage.count("outputTokens"), read, usage.count("cacheWriteTokens"))
