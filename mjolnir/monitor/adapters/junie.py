"""Junie: the events that draw its screen."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from glob import escape, glob

from mjolnir.monitor.adapters.base import AgentHome, ProcessClaim, TranscriptFile
from mjolnir.monitor.adapters.common import line_name, steps, tokens
from mjolnir.monitor.adapters.fields import Fields
from mjolnir.monitor.adapters.lines import JsonLinesAdapter, LineContext, file_transcript, json_file
from mjolnir.monitor.adapters.programs import program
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
    Worked,
)

_TOOL_BLOCK = re.compile(r"(Terminal|Tool|ViewFiles|FileChanges|Mcp)BlockUpdatedEvent")
_PROCESS_FILE = re.compile(r"(\d{1,9})-(.+)-[^-]+\.json")


class JunieAdapter(JsonLinesAdapter):
    name = "junie"
    display_name = "Junie"

    def roots(self, home: AgentHome) -> Sequence[str]:
        return [os.path.join(home.path, ".junie", "sessions")]

    def transcripts_at(self, root: str, path: str) -> Iterable[TranscriptFile]:
        match steps(root, path):
            case [name, "events.jsonl"] if name.startswith("session-"):
                return file_transcript(path, name)
        return ()

    def is_process(self, argv: Sequence[str]) -> bool:
        return program(argv) == "junie"

    def claims(self, home: AgentHome) -> Iterator[ProcessClaim]:
        for path in glob(f"{escape(home.path)}/.junie/processes/*.json"):
            if named := _PROCESS_FILE.fullmatch(os.path.basename(path)):
                yield ProcessClaim(int(named[1]), json_file(path).text("sessionId") or named[2])

    def parse(self, record: Fields, source: LineContext) -> Iterator[AgentEvent]:
        at, memory = record.time("timestampMs"), source.memory
        event = record.at("event", "agentEvent") or record
        match kind := event.text("kind"):
            case "TaskStartedEvent" if memory.get("task") == "running":
                yield Worked(at=at)
            case "UserPromptEvent" | "TaskStartedEvent":
                memory.clear()
                memory["task"] = "running"
                yield Prompted(event.text("presentablePrompt") or event.text("prompt"), at=at)
            case "CurrentDirectoryUpdatedEvent":
                yield Described(cwd=event.text("currentDirectory") or None, at=at)
            case "ContextWindowReportEvent":
                used, size = event.count("used") or None, event.count("size") or None
                yield Described(context_tokens=used, context_window=size, at=at)
            case "LlmResponseMetadataEvent":
                yield from _usage(event, source, at)
            case "AgentFailureEvent" | "AgentTaskFailedEvent" if not memory.get("has_failed"):
                memory["has_failed"] = bool(event.text("message"))
                message = event.text("message") or "The task failed"
                yield Errored(message, event.text("errorCode") or None, "terminal", at=at)
            case "TaskState" | "CancelAgentEvent":
                memory["task"] = "over"
                yield from _ask(False, source, at)
                yield TurnFinished(at=at) if kind == "TaskState" else Interrupted(at=at)
            # Every block is drawn again when a task ends.
            case _ if memory.get("task") != "over":
                yield from _block(event, source, at)
        if (state := record.text("event", "state")) and memory.get("task") != "over":
            yield from _ask(state == "INPUT_REQUIRED", source, at)


def _ask(is_asking: bool, source: LineContext, at: float | None) -> Iterator[AgentEvent]:
    if is_asking != source.memory.get("is_asking", False):
        source.memory["is_asking"] = is_asking
        yield PermissionAsked(at=at) if is_asking else PermissionAnswered(at=at)


def _block(event: Fields, source: LineContext, at: float | None) -> Iterator[AgentEvent]:
    step, running = event.text("stepId"), source.memory.setdefault("open", [])
    if tool := _TOOL_BLOCK.fullmatch(event.text("kind")):
        if event.text("status") == "IN_PROGRESS" and step not in running:
            running.append(step)
            yield ToolOpened(step, event.text("toolName") or tool[1], at=at)
        elif event.text("status") not in ("", "IN_PROGRESS") and step in running:
            running.remove(step)
            yield ToolClosed(step, at=at)
    elif event.text("kind") == "ResultBlockUpdatedEvent":
        text = event.text("result").replace("<!-- ANSWER -->", "").strip()
        if text and source.memory.get("said") != [step, len(text)]:
            source.memory["said"] = [step, len(text)]
            yield Said(text, at=at)


def _usage(event: Fields, source: LineContext, at: float | None) -> Iterator[AgentEvent]:
    """Small models serve side requests. The session's own is the one with the largest prompt."""
    for index, usage in enumerate(event.each("modelUsage")):
        used = tokens(usage, "inputTokens", "outputTokens", "cacheInputTokens", "cacheCreateTokens")
        model, prompt = usage.text("model") or None, used.total - used.output
        if prompt > source.memory.get("largest_prompt", 0):
            source.memory["largest_prompt"] = prompt
            yield Described(model=model, context_tokens=used.total, at=at)
        if used.total:
            yield Used(f"{line_name(source)}:{index}", used, model, usage.number("cost"), at=at)
