"""GitHub Copilot CLI: a log of typed events. Input tokens are told only as running totals."""

import os
from collections.abc import Iterable, Iterator, Sequence
from operator import add, sub
from typing import Any

from attrs import astuple, evolve

from mjolnir.model.tokens import Tokens
from mjolnir.monitor.adapters.base import AgentHome, TranscriptFile
from mjolnir.monitor.adapters.common import line_name, question, steps, tokens
from mjolnir.monitor.adapters.fields import Fields
from mjolnir.monitor.adapters.lines import (
    JsonLinesAdapter,
    LineContext,
    file_transcript,
    overridden,
)
from mjolnir.monitor.adapters.programs import program
from mjolnir.monitor.events import (
    AgentEvent,
    ChildEnded,
    ChildStarted,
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
    Worked,
)

_MODEL_KEYS = ("newModel", "chosenModel", "model", "currentModel", "selectedModel")


class CopilotAdapter(JsonLinesAdapter):
    name = "copilot"
    display_name = "GitHub Copilot"

    def roots(self, home: AgentHome) -> Sequence[str]:
        return [os.path.join(overridden(home, "COPILOT_HOME", ".copilot"), "session-state")]

    def transcripts_at(self, root: str, path: str) -> Iterable[TranscriptFile]:
        match steps(root, path):
            case [name, "events.jsonl"]:
                return file_transcript(path, name)
        return ()

    def is_process(self, argv: Sequence[str]) -> bool:
        return program(argv) == "copilot"

    def parse(self, record: Fields, source: LineContext) -> Iterator[AgentEvent]:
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
                activity = _tool if kind.startswith("tool.") else _turn
                yield from activity(kind, data, source, at)
        yield from _usage(record, source, at)


def _facts(kind: str, data: Fields, source: LineContext, at: float | None) -> Iterator[AgentEvent]:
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


def _turn(kind: str, data: Fields, source: LineContext, at: float | None) -> Iterator[AgentEvent]:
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
            yield TurnFinished(at=at)
        case "session.compaction_start":
            yield Worked(at=at)
        case "session.compaction_complete" if not memory.get("in_turn"):
            yield TurnFinished(at=at)
        case "abort":
            memory["in_turn"] = False
            yield Interrupted(at=at)
        case "session.error":
            message, status = data.text("message") or "The request failed", data.whole("statusCode")
            yield Errored(message, data.text("errorType") or None, "terminal", status, at=at)


def _tool(kind: str, data: Fields, source: LineContext, at: float | None) -> Iterator[AgentEvent]:
    call = data.text("toolCallId")
    if kind == "tool.user_requested" or data.flag("isUserRequested"):
        source.memory["users_call"] = call
    if call == source.memory.get("users_call"):
        return
    if kind == "tool.execution_start":
        yield ToolOpened(call, data.text("toolName"), question(data.at("arguments")), at=at)
    elif kind == "tool.execution_complete":
        yield ToolClosed(call, at=at)


def _usage(record: Fields, source: LineContext, at: float | None) -> Iterator[AgentEvent]:
    """The totals include the output that each message has told, so only what is new is added."""
    data, memory = record.at("data"), source.memory
    counted = memory.setdefault("counted", {})
    totals = {model: _total(model, usage, memory) for model, usage in data.items("modelMetrics")}
    if record.text("type") == "session.resume":
        memory["at_resume"] = dict(counted)
    elif record.text("type") == "assistant.message":
        model = data.text("model") or memory.get("model") or ""
        so_far = Tokens(*counted.get(model, ())).output
        totals = {model: Tokens(output=so_far + data.count("outputTokens"))}
    for model, total in totals.items():
        before = counted.get(model) or astuple(Tokens())
        counted[model] = list(map(max, astuple(total), before))
        added = Tokens(*map(sub, counted[model], before))
        if added.total:
            response = f"{record.text('id') or line_name(source)}:{model}"
            yield Used(response, added, model or None, at=at)


def _total(model: str, metrics: Fields, memory: dict[str, Any]) -> Tokens:
    kinds = "inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"
    total = tokens(metrics.at("usage"), *kinds)
    total = evolve(total, input=max(total.input - total.cache_read - total.cache_write, 0))
    # Some versions count from zero after a resume. Their output is then only what came since.
    earlier = Tokens(*memory.get("at_resume", {}).get(model, ()))
    if total.output + earlier.output <= Tokens(*memory["counted"].get(model, ())).output:
        return Tokens(*map(add, astuple(total), astuple(earlier)))
    return total
