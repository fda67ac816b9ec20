"""Gemini CLI: a message is written again, under the same id, each time it grows."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from glob import escape, glob

from mjolnir.model.tokens import Tokens
from mjolnir.monitor.adapters.base import AgentHome, TranscriptFile
from mjolnir.monitor.adapters.common import line_name, question, steps, todo_list
from mjolnir.monitor.adapters.fields import Fields
from mjolnir.monitor.adapters.lines import (
    JsonLinesAdapter,
    LineContext,
    file_transcript,
    overridden,
)
from mjolnir.monitor.adapters.programs import is_from_package, program, subcommand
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
    Worked,
)

_WORKSPACE = re.compile(r"Workspace Directories:\**\s*- (.+)")
_NOT_PROMPTS = ("I ran the following shell command:", "<session_context>")


class GeminiCliAdapter(JsonLinesAdapter):
    name = "gemini-cli"
    display_name = "Gemini CLI"

    def roots(self, home: AgentHome) -> Sequence[str]:
        return [os.path.join(overridden(home, "GEMINI_CLI_HOME", ""), ".gemini", "tmp")]

    def transcripts_at(self, root: str, path: str) -> Iterable[TranscriptFile]:
        if not path.endswith(".jsonl"):
            return ()
        match steps(root, path.removesuffix(".jsonl")):
            case [_, "chats", stem]:
                return file_transcript(path, stem)
            case [project, "chats", parent, stem]:
                chats = escape(os.path.join(root, project, "chats"))
                files = glob(f"{chats}/session-*{escape(parent[:8])}.jsonl")
                parent = os.path.basename(max(files, default=parent)).removesuffix(".jsonl")
                return file_transcript(path, stem, parent)
        return ()

    def is_process(self, argv: Sequence[str]) -> bool:
        is_gemini = program(argv) == "gemini" or is_from_package(argv, "@google/gemini-cli")
        return is_gemini and subcommand(argv) not in ("mcp", "extensions", "skills", "hooks")

    def parse(self, record: Fields, source: LineContext) -> Iterator[AgentEvent]:
        at, text = record.time("timestamp"), _text(record)
        # `$set` restates the history. Only its preamble has anything new.
        for message in record.each("$set", "messages")[:1] or [record]:
            yield from _workspace(_text(message), message.time("timestamp"))
        match record.text("type"):
            case "user":
                source.memory["unanswered"] = record.text("id")
                calls = [part.text("functionResponse", "id") for part in record.each("content")]
                for call in calls:
                    yield from _close(call, source, at)
                if text and not any(calls) and not text.startswith(_NOT_PROMPTS):
                    source.memory["open"] = []
                    yield Prompted(record.prose("displayContent") or text, at=at)
            case "gemini":
                source.memory.pop("unanswered", None)
                yield from _usage(record, source, at)
                yield from _answer(record, text, source, at)
            case "info" if text.startswith("Request cancelled"):
                source.memory["open"] = []
                yield Interrupted(at=at)
            case "error":
                yield Errored(text or "The request failed", phase="terminal", at=at)
                yield TurnFinished(at=at)
            # A request that fails is taken back, and without a terminal nothing says why.
            case "" if record.text("$rewindTo") == (source.memory.get("unanswered") or None):
                yield Interrupted()


def _text(message: Fields) -> str:
    parts = (part.text("text") for part in message.each("content") if not part.flag("thought"))
    return message.text("content") or "\n".join(filter(None, parts))


def _workspace(text: str, at: float | None) -> Iterator[AgentEvent]:
    if text.startswith("<session_context>") and (found := _WORKSPACE.search(text)):
        yield Described(cwd=found[1].strip(), at=at)


def _usage(record: Fields, source: LineContext, at: float | None) -> Iterator[AgentEvent]:
    counts, model = record.at("tokens"), record.text("model") or None
    cached = counts.count("cached")
    used = Tokens(max(counts.count("input") - cached, 0), counts.count("output"), cached)
    yield Described(model=model, context_tokens=counts.count("total") or used.total or None, at=at)
    if used.total:
        name = record.text("id") or line_name(source)
        yield Used(name, used, model, thoughts=counts.count("thoughts"), at=at)


def _answer(
    record: Fields, text: str, source: LineContext, at: float | None
) -> Iterator[AgentEvent]:
    said = [record.text("id") or line_name(source), len(text)]
    is_new = text.strip() and source.memory.get("said") != said
    source.memory["said"] = said
    yield Said(text, at=at) if is_new else Worked(at=at)
    calls = record.each("toolCalls")
    for call in calls:
        call_id, status = call.text("id"), call.text("status")
        if call_id not in source.memory.setdefault("open", []):
            source.memory["open"].append(call_id)
            yield ToolOpened(call_id, call.text("name"), question(call.at("args")), at=at)
        if call.text("name") == "write_todos" and status not in ("error", "cancelled"):
            yield from todo_list(call.at("args"), "todos", "description", at)
        if status in ("success", "error", "cancelled"):
            yield from _close(call_id, source, call.time("timestamp") or at, status == "cancelled")
    if text.strip() and not calls:
        yield TurnFinished(explicit=False, at=at)


def _close(
    call: str, source: LineContext, at: float | None, denied: bool = False
) -> Iterator[AgentEvent]:
    """A result is written twice, and the second must not wake a turn that was cancelled."""
    if call in source.memory.get("open", ()):
        source.memory["open"].remove(call)
        yield ToolClosed(call, denied, at=at)
