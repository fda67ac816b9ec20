"""Aider: a Markdown log in the project, which every run appends to."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from mjolnir.model.tokens import Tokens
from mjolnir.monitor.adapters.base import AgentHome, TranscriptFile
from mjolnir.monitor.adapters.common import line_name
from mjolnir.monitor.adapters.lines import LineAdapter, LineContext, file_transcript
from mjolnir.monitor.adapters.programs import program
from mjolnir.monitor.events import (
    AgentEvent,
    Described,
    Errored,
    Interrupted,
    Prompted,
    Restarted,
    Said,
    ToolClosed,
    ToolOpened,
    TurnFinished,
    Used,
)

HISTORY = ".aider.chat.history.md"
_STARTED = "# aider chat started at "
_COUNT = re.compile(r"\b(\d[\d,]{0,11}(?:\.\d{1,3})?)([kM]?) (sent|received|cache hit|cache write)")
_COST = re.compile(r"\$(\d{1,9}(?:\.\d{1,20})?) message")
_MODEL = re.compile(r"(?:Main model|Model): (\S+)")
_VERSION = re.compile(r"Aider v(\S+)")
_FAILURE = re.compile(r"(litellm\.)?([\w.]{0,80}(?:Error|Exception))\b")
_RETRY = re.compile(r"Retrying in (\d{1,6}(?:\.\d{1,6})?) seconds")
_LOCAL_COMMAND = re.compile(r"!|/(?!(ask|code|architect|context|help) +\S)[\w-]+(\s|$)")
_SCALES = {"": 1, "k": 1000, "M": 1000_000}
_KEPT_CHARACTERS = 8000


class AiderAdapter(LineAdapter):
    name = "aider"
    display_name = "Aider"
    read_permission = "history"
    silence_ends_turn = 1.5

    def roots(self, home: AgentHome) -> Sequence[str]:
        return ()

    def transcripts_at(self, root: str, path: str) -> Iterable[TranscriptFile]:
        return ()

    def transcript_of_process(self, pid: int, cwd: str) -> TranscriptFile | None:
        """Aider writes at the top of the repository, if it is in one."""
        above = (Path(cwd), *Path(cwd).parents)
        top = next((folder for folder in above if os.path.exists(folder / ".git")), cwd)
        found = [
            transcript
            for folder in (cwd, top)
            for transcript in file_transcript(os.path.join(folder, HISTORY), f"proc-{pid}")
        ]
        return max(found, key=lambda transcript: transcript.modified, default=None)

    def is_process(self, argv: Sequence[str]) -> bool:
        return program(argv) == "aider"

    def parse_line(self, line: bytes, source: LineContext) -> Iterator[AgentEvent]:
        raw, memory = line.decode(errors="replace"), source.memory
        text = raw.rstrip()
        # Aider ends its own lines with two spaces, which tells them from a reply's Markdown.
        is_reply = "reply" in memory and memory.get("is_marked") and not raw.endswith("  ")
        if text.startswith(_STARTED):
            memory.clear()
            memory["run"] = text.removeprefix(_STARTED)[:40]
            yield Restarted()
        elif text.startswith("#### ") and not is_reply:
            yield from _end_reply(memory)
            memory["is_marked"] = raw.endswith("  ")
            if not _LOCAL_COMMAND.match(text, 5):
                yield Prompted(text[5:])
        elif text.startswith("> Tokens: "):
            yield from _end_reply(memory)
            yield from _usage(text, source)
        elif text.startswith("Cost: $") and "used" in memory and "reply" not in memory:
            yield _priced(text, source)
        elif text.startswith(">") and not is_reply:
            yield from _end_reply(memory)
            yield from _notice(text[1:].strip(), source)
        else:
            memory["reply"] = f"{memory.get('reply', '')}\n{text}"[-_KEPT_CHARACTERS:]
            memory["is_untold"] = True

    def caught_up(self, source: LineContext) -> Iterable[AgentEvent]:
        return _tell_reply(source.memory)


def _tell_reply(memory: dict[str, Any]) -> list[AgentEvent]:
    return [Said(memory["reply"].strip())] if memory.pop("is_untold", False) else []


def _end_reply(memory: dict[str, Any]) -> list[AgentEvent]:
    events = _tell_reply(memory)
    memory.pop("reply", None)
    return events


def _notice(text: str, source: LineContext) -> Iterator[AgentEvent]:
    if found := _MODEL.match(text):
        source.memory["model"] = found[1]
        yield Described(model=found[1])
    elif found := _VERSION.match(text):
        yield Described(agent_version=found[1])
    elif text.startswith(("Applied edit to ", "Running ")):
        yield ToolOpened(line_name(source), "Bash" if text.startswith("Running") else "Edit")
        yield ToolClosed(line_name(source))
    elif text.startswith("^C"):
        yield Interrupted()
    elif (found := _RETRY.match(text)) and "failure" in source.memory:
        delay = round(float(found[1]) * 1000)
        message, kind = source.memory["failure"]
        yield Errored(message, kind, "retrying", retry_in_ms=delay)
    elif found := _FAILURE.match(text):
        # Any other exception may be the output of a linter or a test.
        if found[1]:
            source.memory["failure"] = [text[:_KEPT_CHARACTERS], found[2]]
            yield Errored(text, found[2], "terminal")
        yield TurnFinished()


def _usage(text: str, source: LineContext) -> Iterator[AgentEvent]:
    counts = dict.fromkeys(("sent", "received", "cache hit", "cache write"), 0)
    for digits, scale, kind in _COUNT.findall(text):
        counts[kind] = round(float(digits.replace(",", "")) * _SCALES[scale])
    sent, received, read, written = counts.values()
    # Not by the session's id, which is a pid: the next run reads these lines again.
    response = f"{source.transcript.path}:{source.memory.get('run')}:{source.line}"
    source.memory["used"] = [response, max(sent - read - written, 0), received, read, written]
    yield Described(context_tokens=sent + received or None)
    yield _priced(text, source)


def _priced(text: str, source: LineContext) -> Used:
    """The cost follows the counts, on their line or on the next."""
    response, *counts = source.memory["used"]
    cost = float(found[1]) if (found := _COST.search(text)) else None
    return Used(response, Tokens(*counts), source.memory.get("model"), cost)
