"""Claude Code: where its transcripts are, and which processes write them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from glob import escape, glob
from itertools import chain

from mjolnir.monitor.adapters import claude_records
from mjolnir.monitor.adapters.base import Adapter, AgentHome, ProcessClaim, TranscriptFile
from mjolnir.monitor.adapters.fields import Fields
from mjolnir.monitor.adapters.lines import (
    JsonLinesAdapter,
    LineContext,
    file_transcript,
    first_record,
    json_file,
    overridden,
)
from mjolnir.monitor.events import AgentEvent

_NOT_SESSIONS = frozenset(
    {"daemon", "mcp", "auth", "doctor", "install", "plugin", "setup-token", "update"}
)
_NOT_SESSION_FLAGS = frozenset({"--bg-pty-host", "--bg-spare", "--chrome-native-host", "--version"})
_LONGEST_REPORT = 4096
_USERS = b'"message":{"role":"user"'


class ClaudeCodeAdapter(JsonLinesAdapter):
    name = "claude-code"
    display_name = "Claude Code"

    def roots(self, home: AgentHome) -> Sequence[str]:
        return [os.path.join(_config_directory(home), "projects")]

    def transcripts_at(self, root: str, path: str) -> Iterable[TranscriptFile]:
        stem, extension = os.path.splitext(path.removeprefix(root).strip(os.sep))
        if extension != ".jsonl":
            return ()
        match stem.split(os.sep):
            case [_, parent, "subagents", *_, name] if name.startswith("agent-"):
                return file_transcript(path, name, parent)
            case [_, name] if name.startswith("agent-"):
                return file_transcript(path, name, first_record(path).text("sessionId") or None)
            case [_, name]:
                return file_transcript(path, name)
        return ()

    def is_process(self, argv: Sequence[str]) -> bool:
        if argv and os.path.basename(argv[0]) in ("node", "bun"):
            argv = argv[1:]
        if not argv or _NOT_SESSIONS.intersection(argv[1:2]):
            return False
        program = argv[0]
        return _NOT_SESSION_FLAGS.isdisjoint(argv) and (
            os.path.basename(program) in ("claude", "claude.exe")
            or program.endswith("/claude-code/cli.js")
            or os.path.dirname(program).endswith("/claude/versions")
        )

    def claims(self, home: AgentHome) -> Iterator[ProcessClaim]:
        directories = dict.fromkeys(map(_config_directory, home.with_profiles()))
        patterns = (os.path.join(escape(each), "sessions", "*.json") for each in directories)
        for path in chain.from_iterable(map(glob, patterns)):
            record = json_file(path)
            if (pid := record.count("pid")) and (session_id := record.text("sessionId")):
                is_background = record.text("kind") == "bg"
                yield ProcessClaim(pid, session_id, record.text("name") if is_background else None)

    def parse(self, record: Fields, source: LineContext) -> Iterable[AgentEvent]:
        return claude_records.events_of(record, source)

    def for_usage(self) -> Adapter:
        return _ClaudeUsage()


class _ClaudeUsage(ClaudeCodeAdapter):
    def parse_line(self, line: bytes, source: LineContext) -> Iterable[AgentEvent]:
        """Each block of a response repeats its usage and then its id. Only one is parsed."""
        is_users = line.startswith(_USERS, line.find(b'"message":', 0, _LONGEST_REPORT))
        if is_users or (start := line.rfind(b'"usage"')) < 0:
            # Only behind a gateway does a prompt matter, as the end of an answer.
            return super().parse_line(line, source) if "answers" in source.memory else ()
        report, uuid, _ = (
            line[start : start + _LONGEST_REPORT].decode("latin-1").partition('"uuid"')
        )
        if report == source.memory.get("report"):
            return ()
        found = list(super().parse_line(line, source))
        if found and uuid and '"requestId":"req_' in report:
            source.memory["report"] = report
        return found

    def parse(self, record: Fields, source: LineContext) -> Iterable[AgentEvent]:
        return claude_records.usage_of(record, source)


def _config_directory(home: AgentHome) -> str:
    return overridden(home, "CLAUDE_CONFIG_DIR", ".claude")
