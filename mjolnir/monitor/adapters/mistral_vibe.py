"""Mistral Vibe: bare chat messages, and beside them a file of running totals."""

import os
import tomllib
from collections.abc import Iterable, Iterator, Sequence

from mjolnir.model.tokens import Tokens
from mjolnir.monitor.adapters.base import AgentHome, TranscriptFile
from mjolnir.monitor.adapters.common import if_changed, question, steps, todo_list
from mjolnir.monitor.adapters.fields import Fields, parse_json
from mjolnir.monitor.adapters.lines import (
    JsonLinesAdapter,
    LineContext,
    file_transcript,
    json_file,
    overridden,
)
from mjolnir.monitor.adapters.programs import program
from mjolnir.monitor.adapters.tail import BATCH_BYTES, open_regular
from mjolnir.monitor.events import (
    AgentEvent,
    Described,
    Prompted,
    Said,
    ToolClosed,
    ToolOpened,
    TurnFinished,
    Used,
)


class MistralVibeAdapter(JsonLinesAdapter):
    name = "mistral-vibe"
    display_name = "Mistral Vibe"

    def roots(self, home: AgentHome) -> Sequence[str]:
        base = overridden(home, "VIBE_HOME", ".vibe")
        chosen = _settings(base).text("session_logging", "save_dir")
        if chosen.startswith("~/"):
            chosen = home.path + chosen[1:]
        return [os.path.normpath(chosen if os.path.isabs(chosen) else f"{base}/logs/session")]

    def transcripts_at(self, root: str, path: str) -> Iterable[TranscriptFile]:
        messages = os.path.join(os.path.dirname(path), "messages.jsonl")
        match steps(root, path):
            case [name, "messages.jsonl" | "meta.json"]:
                return file_transcript(messages, name)
            case [*_, parent, "agents", name, "messages.jsonl" | "meta.json"]:
                return file_transcript(messages, name, parent)
        return ()

    def is_process(self, argv: Sequence[str]) -> bool:
        name = program(argv)
        # Its own interpreter also runs helpers, which are given a module or code.
        is_own_python = name.startswith("python") and "mistral-vibe/bin/python" in argv[0]
        return name in ("vibe", "vibe-acp", "Vibe CLI") or (is_own_python and "-c" not in argv)

    def parse(self, record: Fields, source: LineContext) -> Iterator[AgentEvent]:
        match record.text("role"):
            case "user" if not record.flag("injected"):
                yield Prompted(record.prose("content"))
            case "assistant":
                if text := record.prose("content"):
                    yield Said(text)
                for call in record.each("tool_calls"):
                    name = call.text("function", "name")
                    arguments = parse_json(call.text("function", "arguments"))
                    yield ToolOpened(call.text("id"), name, question(arguments))
                    if name == "todo":
                        yield from todo_list(arguments, "todos", "content", None)
                if not record.each("tool_calls"):
                    yield TurnFinished()
            case "tool":
                yield ToolClosed(record.text("tool_call_id"))

    def caught_up(self, source: LineContext) -> Iterator[AgentEvent]:
        meta = json_file(os.path.join(os.path.dirname(source.transcript.path), "meta.json"))
        if not meta:
            return
        stats, config = meta.at("stats"), meta.at("config")
        model = config.text("active_model") or None
        facts = Described(
            cwd=meta.text("environment", "working_directory") or None,
            git_branch=meta.text("git_branch") or None,
            model=model,
            context_tokens=stats.count("context_tokens") or None,
            context_window=_window(config) or None,
        )
        yield from if_changed(source.memory, "facts", facts)
        cached = stats.count("session_cached_tokens")
        uncached = max(stats.count("session_prompt_tokens") - cached, 0)
        used = Tokens(uncached, stats.count("session_completion_tokens"), cached)
        if used.total:
            total = Used(source.transcript.session_id, used, model, at=meta.time("end_time"))
            yield from if_changed(source.memory, "used", total)


def _settings(base: str) -> Fields:
    try:
        with open_regular(os.path.join(base, "config.toml")) as file:
            return Fields(tomllib.loads(file.read(BATCH_BYTES).decode("utf-8-sig")))
    except (OSError, ValueError, RecursionError):
        return Fields()


def _window(config: Fields) -> int:
    """The active model's own threshold, or else the general one."""
    for model in config.each("models") or [model for _, model in config.items("models")]:
        is_active = config.text("active_model") in (model.get("alias"), model.get("name"))
        if is_active and model.count("auto_compact_threshold"):
            return model.count("auto_compact_threshold")
    return config.count("auto_compact_threshold")
