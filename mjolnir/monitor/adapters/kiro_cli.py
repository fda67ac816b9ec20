"""Kiro CLI: the conversation, and beside it a file of facts that is rewritten after each turn."""

import os
from collections.abc import Iterable, Iterator, Sequence

from mjolnir.monitor.adapters.base import AgentHome, TranscriptFile
from mjolnir.monitor.adapters.common import if_changed
from mjolnir.monitor.adapters.fields import Fields
from mjolnir.monitor.adapters.lines import (
    JsonLinesAdapter,
    LineContext,
    file_transcript,
    json_file,
    overridden,
)
from mjolnir.monitor.adapters.programs import program
from mjolnir.monitor.events import (
    AgentEvent,
    Described,
    ListedStep,
    Prompted,
    Said,
    TaskChanged,
    TasksListed,
    ToolClosed,
    ToolOpened,
    TurnFinished,
)


class KiroCliAdapter(JsonLinesAdapter):
    name = "kiro-cli"
    display_name = "Kiro CLI"

    def roots(self, home: AgentHome) -> Sequence[str]:
        return [os.path.join(overridden(home, "KIRO_HOME", ".kiro"), "sessions", "cli")]

    def transcripts_at(self, root: str, path: str) -> Iterable[TranscriptFile]:
        stem, extension = os.path.splitext(path)
        if os.path.dirname(path) != root or extension not in (".jsonl", ".json"):
            return ()
        return file_transcript(f"{stem}.jsonl", os.path.basename(stem))

    def is_process(self, argv: Sequence[str]) -> bool:
        return program(argv) == "kiro-cli"

    def parse(self, record: Fields, source: LineContext) -> Iterator[AgentEvent]:
        at = record.time("data", "meta", "timestamp")
        text = "\n".join(filter(None, (block.text() for block in _blocks(record, "text"))))
        match record.text("kind"):
            case "Prompt":
                yield Prompted(text, at=at)
            case "AssistantMessage":
                if text:
                    yield Said(text, at=at)
                calls = _blocks(record, "toolUse")
                for call in calls:
                    yield ToolOpened(call.text("toolUseId"), call.text("name"), at=at)
                    if call.text("name") == "todo_list":
                        yield from _tasks(call.at("input"), source)
                if not calls:
                    yield TurnFinished(at=at)
            case "ToolResults":
                for result in _blocks(record, "toolResult"):
                    yield ToolClosed(result.text("toolUseId"), at=at)

    def caught_up(self, source: LineContext) -> Iterable[AgentEvent]:
        sidecar = json_file(source.transcript.path.removesuffix("l"))
        if not sidecar:
            return ()
        state = sidecar.at("session_state", "rts_model_state")
        window = state.count("model_info", "context_window_tokens")
        percentage = min(state.number("context_usage_percentage") or 0, 100)
        facts = Described(
            cwd=sidecar.text("cwd") or None,
            model=state.text("model_info", "model_id") or None,
            context_tokens=round(window * percentage / 100) or None,
            context_window=window or None,
        )
        return if_changed(source.memory, "facts", facts)


def _blocks(record: Fields, kind: str) -> list[Fields]:
    return [each.at("data") for each in record.each("data", "content") if each.text("kind") == kind]


def _tasks(order: Fields, source: LineContext) -> Iterator[AgentEvent]:
    if order.text("command") == "create":
        source.memory["tasks"] = 0
        yield TasksListed(())
    for task in order.each("tasks") + order.each("new_tasks"):
        number = source.memory["tasks"] = source.memory.get("tasks", 0) + 1
        subject = task.text("task_description") or task.text()
        yield TaskChanged(ListedStep(str(number), subject, "pending"))
    for task in order.each("completed_task_ids"):
        yield TaskChanged(ListedStep(task.text() or str(task.count()), status="completed"))
    for task in order.each("remove_task_ids"):
        yield TaskChanged(ListedStep(task.text() or str(task.count()), status="deleted"))
