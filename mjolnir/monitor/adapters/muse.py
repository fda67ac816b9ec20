"""Muse Code: events in envelopes. A sub-agent's approvals are in a top-level twin of its log."""

import os
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from glob import escape, glob

from attrs import evolve

from mjolnir.monitor.adapters.base import AgentHome, Batch, Cursor, TranscriptFile
from mjolnir.monitor.adapters.common import (
    data_directories,
    line_name,
    question,
    steps,
    todo_list,
    tokens,
)
from mjolnir.monitor.adapters.fields import Fields, parse_json
from mjolnir.monitor.adapters.lines import JsonLinesAdapter, LineContext, file_transcript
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
)

_LOG = "session.jsonl"
_TWIN_DAYS = 7
_LAST_MICROSECOND = 10**17


class MuseAdapter(JsonLinesAdapter):
    name = "muse"
    display_name = "Muse Code"
    holds_transcript_open = True

    def roots(self, home: AgentHome) -> Sequence[str]:
        return data_directories(home, "muse", "sessions")

    def transcripts_at(self, root: str, path: str) -> Iterable[TranscriptFile]:
        # The process that has the lock open runs the session.
        if os.path.basename(path) == ".session.lock":
            path = os.path.join(os.path.dirname(path), _LOG)
        match steps(root, path):
            case [_, _, _, *_, parent, "subagent", name, "session.jsonl"]:
                return file_transcript(path, name, parent)
            case [year, _, _, name, "session.jsonl"] if year.isdigit():
                for day in _days(path.rsplit(os.sep, 2)[0], -1):
                    for nested in glob(f"{escape(day)}/*/subagent/{escape(name)}/{_LOG}"):
                        return self.transcripts_at(root, nested)
                return file_transcript(path, name)
        return ()

    def is_process(self, argv: Sequence[str]) -> bool:
        return program(argv).startswith("muse-bin-")

    def read(self, transcript: TranscriptFile, cursor: Cursor) -> Batch:
        own = super().read(transcript, cursor)
        if transcript.parent_id is None or own.is_gone:
            return own
        events, has_more, seen = list(own.events), own.has_more, cursor.get("twin", {})
        for day in () if has_more else _days(transcript.path.rsplit(os.sep, 4)[0], 1):
            for twin in file_transcript(f"{day}/{transcript.session_id}/{_LOG}", "twin"):
                batch = super().read(twin, seen)
                events += (
                    e for e in batch.events if isinstance(e, PermissionAsked | PermissionAnswered)
                )
                has_more, seen = batch.has_more, batch.cursor
        return Batch(events, {**own.cursor, "twin": seen}, has_more)

    def parse(self, record: Fields, source: LineContext) -> Iterator[AgentEvent]:
        wrapped = [parse_json(child.text("record_json")) for child in record.each("children")]
        for index, each in enumerate(wrapped or [record]):
            yield from _record(each, f"{line_name(source)}:{index}", source)


def _days(directory: str, direction: int) -> list[str]:
    """This YYYY/MM/DD directory, and those of a week before or after it."""
    root, *numbers = directory.rsplit(os.sep, 3)
    try:
        day = date(*map(int, numbers))
        return [f"{root}/{day + timedelta(n * direction):%Y/%m/%d}" for n in range(_TWIN_DAYS)]
    except (ValueError, TypeError, OverflowError):
        return []


def _record(record: Fields, response: str, source: LineContext) -> Iterator[AgentEvent]:
    stamp = record.get("recorded_at")
    at = stamp / 1e6 if type(stamp) is int and 0 < stamp < _LAST_MICROSECOND else None
    payload, event = record.at("payload"), record.at("payload", "event")
    # A sub-agent's run is copied into its parent's log, under another stream.
    stream = record.text("stream", "id")
    is_own = not stream or stream == source.memory.setdefault("stream", stream)
    match record.text("payload_type"), payload.text("kind"):
        case "runtime.session", "approval":
            yield from _approval(event, at)
        case "runtime.session", "run" if is_own:
            yield from _run(event, response, source, at)
        case "runtime.session", "task" if is_own:
            if event.text("details", "phase") == "retry_scheduled":
                yield Errored(event.text("message") or "Retrying", phase="retrying", at=at)
        case (
            "runtime.session.metadata" | "runtime.session.route_facts" | "run.model.configured",
            _,
        ) if is_own:
            facts = payload.at("record")
            source.memory["model"] = facts.text("model_id") or source.memory.get("model")
            yield Described(
                cwd=facts.text("cwd") or facts.text("workspace_root") or None,
                model=facts.text("model_id") or None,
                agent_version=facts.text("build", "semver") or None,
                at=at,
            )


def _approval(event: Fields, at: float | None) -> Iterator[AgentEvent]:
    """A model reviews most requests, and the person is asked only if it does not approve."""
    request = event.text("pending_action_id")
    match event.text("kind"):
        case "requested" if event.text("presentation_phase") != "automated_reviewing":
            yield PermissionAsked(request, at=at)
        case "automated_review_completed" if event.text("status") != "approved":
            yield PermissionAsked(request, at=at)
        case "decision_applied":
            yield PermissionAnswered(request, at=at)


def _run(
    event: Fields, response: str, source: LineContext, at: float | None
) -> Iterator[AgentEvent]:
    memory = source.memory
    match event.text("kind"):
        case "started":
            yield Prompted(event.text("prompt"), at=at)
        case "assistant_message_committed" if event.text("text"):
            yield Said(event.text("text"), at=at)
        case "assistant_tool_calls_committed":
            for call in event.each("tool_calls"):
                asked = question(parse_json(call.text("args")))
                yield ToolOpened(call.text("call_id"), call.text("name"), asked, at=at)
        case "tool_result_batch_committed":
            yield from (ToolClosed(r.text("tool_call_id"), at=at) for r in event.each("results"))
        case "todo_snapshot_updated":
            yield from todo_list(event, "items", "text", at)
        case "model_completed":
            yield from _usage(event, response, memory.get("model"), at)
        case "run_fatal_error_classified":
            memory["error_class"] = event.text("error_class")
        case "terminal":
            yield from _ending(event, memory.pop("error_class", None) or None, at)


def _ending(event: Fields, error_class: str | None, at: float | None) -> Iterator[AgentEvent]:
    if event.text("terminal") == "failed":
        yield Errored(event.text("reason") or "The run failed", error_class, "terminal", at=at)
    yield Interrupted(at=at) if event.text("terminal") == "cancelled" else TurnFinished(at=at)


def _usage(
    event: Fields, response: str, model: str | None, at: float | None
) -> Iterator[AgentEvent]:
    kinds = "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"
    used = tokens(event.at("usage"), *kinds)
    read = used.cache_read or event.count("usage", "cached_tokens")
    used = evolve(used, input=max(used.input - read, 0), cache_read=read)
    if event.text("model") not in ("", "same-as-main"):
        model = event.text("model")
    if used.total:
        yield Described(model=model, context_tokens=used.total, at=at)
        yield Used(response, used, model, at=at)
