"""Codex: its rollouts, and the turns in them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from attrs import evolve

from mjolnir.harnesses.codex_usage import note_settings
from mjolnir.monitor import events
from mjolnir.monitor.adapters import codex_usage, compressed
from mjolnir.monitor.adapters.base import Adapter, AgentHome, TranscriptFile
from mjolnir.monitor.adapters.fields import Fields, parse_json
from mjolnir.monitor.adapters.lines import (
    JsonLinesAdapter,
    LineContext,
    file_transcript,
    first_record,
    overridden,
)
from mjolnir.monitor.adapters.tail import Tail

Events = Iterator[events.AgentEvent]

_ROLLOUT = re.compile(r"rollout-.*?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})?\.jsonl(?:\.zst)?")
# What Codex itself adds in the person's name, between turns too.
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<(?:environment_context|user_instructions|user_shell_command"
    r"|turn_aborted|subagent_notification|skill)>)"
)
_FOR_USAGE = (b"token_count", b"turn_context", b"task_started", b"session_meta", b"service_tier")
_NOT_SESSIONS = frozenset(
    {"app-server", "mcp-server", "mcp", "login", "logout", "completion", "sandbox", "--version"}
)


class CodexAdapter(JsonLinesAdapter):
    name = "codex"
    display_name = "Codex"
    holds_transcript_open = True

    def roots(self, home: AgentHome) -> Sequence[str]:
        directory = overridden(home, "CODEX_HOME", ".codex")
        return [os.path.join(directory, name) for name in ("sessions", codex_usage.ARCHIVE)]

    def transcripts_at(self, root: str, path: str) -> Iterable[TranscriptFile]:
        name = _ROLLOUT.fullmatch(os.path.basename(path))
        if name is None:
            return ()
        first = first_record(path)
        header = first.at("payload") if first.get("type") == "session_meta" else Fields()
        session_id = header.text("id") or name[1] or name[0].rpartition(".jsonl")[0]
        is_child = header.get("thread_source") == "subagent" or header.get("source", "subagent")
        is_archived = os.path.basename(root) == codex_usage.ARCHIVE or path.endswith(
            compressed.SUFFIX
        )
        found = file_transcript(path, session_id, (is_child and _origin(header)) or None)
        created = header.time("timestamp")
        return [evolve(each, is_archived=is_archived, created=created) for each in found]

    def tail(self, path: str, position: Mapping[str, Any]) -> Tail:
        if path.endswith(compressed.SUFFIX):
            return compressed.tail_compressed(path, position)
        return super().tail(path, position)

    def is_process(self, argv: Sequence[str]) -> bool:
        """Not the Node script of the same name, which only starts this."""
        is_codex = bool(argv) and os.path.basename(argv[0]) == "codex"
        return is_codex and _NOT_SESSIONS.isdisjoint(argv[1:2])

    def parse(self, record: Fields, source: LineContext) -> Events:
        payload, at = record.at("payload"), record.time("timestamp")
        note_settings(record.get(), source.memory)
        match record.get("type"):
            # A fork's second header is its parent's.
            case "session_meta" if payload.text("id") in ("", source.transcript.session_id):
                if source.line == 1 and (origin := _origin(payload)):
                    codex_usage.forked(origin, source, at)
                cwd, version = payload.text("cwd"), payload.text("cli_version")
                branch = payload.text("git", "branch")
                yield events.Described(cwd or None, branch or None, None, version or None, at=at)
            case "turn_context":
                model = source.memory.get("model")
                mode = payload.text("approval_policy") or None
                yield events.Described(
                    payload.text("cwd") or None, model=model, permission_mode=mode, at=at
                )
            case "response_item":
                yield from _item(payload, at)
            case "event_msg":
                yield from _event(payload, source, at)

    def for_usage(self) -> Adapter:
        return _CodexUsage()


class _CodexUsage(CodexAdapter):
    def parse_line(self, line: bytes, source: LineContext) -> Iterable[events.AgentEvent]:
        return super().parse_line(line, source) if any(map(line.__contains__, _FOR_USAGE)) else ()


def _origin(header: Fields) -> str:
    return (
        header.text("source", "subagent", "thread_spawn", "parent_thread_id")
        or header.text("parent_thread_id")
        or header.text("forked_from_id")
    )


def _item(item: Fields, at: float | None) -> Events:
    match item.get("type"), item.get("role"):
        case "message", "user":
            if _is_typed(item, text := item.prose("content")):
                yield events.Prompted(text, at=at)
        case "message", "assistant":
            yield events.Said(text := item.prose("content"), at=at)
            if "<proposed_plan>" in text and "</proposed_plan>" in text:
                yield events.ToolOpened("proposed-plan", "ExitPlanMode", at=at)
        case "function_call" | "custom_tool_call", _:
            yield from _call(item, at)
        case "function_call_output" | "custom_tool_call_output", _:
            yield events.ToolClosed(item.text("call_id"), at=at)


def _is_typed(item: Fields, text: str) -> bool:
    kinds = item.each("internal_chat_message_metadata_passthrough", "content_item_kinds")
    is_users = not kinds or any(kind.text().startswith(("user.", "unknown")) for kind in kinds)
    return is_users and not _INJECTED.match(text)


def _call(item: Fields, at: float | None) -> Events:
    name = item.text("name")
    is_read = name in ("update_plan", "request_user_input")
    given = parse_json(item.text("arguments")) if is_read else Fields()
    question = next((each.text("question") for each in given.each("questions")), "")
    yield events.ToolOpened(item.text("call_id"), name, question, at=at)
    if steps := given.each("plan"):
        yield events.TasksListed(tuple(_task(*each) for each in enumerate(steps, 1)), at=at)


def _task(number: int, step: Fields) -> events.ListedStep:
    status = step.get("status")
    is_known = status in ("in_progress", "completed")
    return events.ListedStep(str(number), step.text("step"), status if is_known else "pending")


def _event(event: Fields, source: LineContext, at: float | None) -> Events:
    match event.get("type"):
        case "task_started":
            codex_usage.turn_began(event.text("turn_id"), source)
            yield events.Described(context_window=event.whole("model_context_window"), at=at)
            yield events.Worked(at=at)
        case "user_message":
            yield events.Prompted(event.text("message"), at=at)
        case "agent_message":
            yield events.Said(event.text("message"), at=at)
        case "token_count":
            yield from codex_usage.counted(event, source, at)
        case "turn_aborted":
            yield events.Interrupted(at=at)
        case "task_complete":
            if error := event.at("error"):
                yield _failure(error, at)
            yield events.TurnFinished(at=at)


def _failure(error: Fields, at: float | None) -> events.Errored:
    # Its class is a word, or an object with that word as its only key.
    info = error.at("codex_error_info")
    kind, detail = next(iter(info.items()), (info.text(), Fields()))
    message, status = error.text("message") or error.text(), detail.whole("http_status_code")
    return events.Errored(message, kind or None, "terminal", status, at=at)
