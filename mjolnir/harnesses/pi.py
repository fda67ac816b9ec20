"""Pi, through the worker's own adapter for its RPC mode."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from mjolnir.harnesses.base import Harness, Login
from mjolnir.harnesses.storage import TranscriptFolder, TranscriptStorage


class _Sessions(TranscriptStorage):
    folders = "sessions/*"

    def folder(self, cwd: str, index: Mapping[str, str]) -> TranscriptFolder:
        name = re.sub(r"[/\\:]", "-", cwd.removeprefix("/"))
        return TranscriptFolder(f"sessions/--{name}--")

    def transcript(self, native_id: str) -> str:
        return f"*_{native_id}.jsonl"


class Pi(Harness):
    kind = adapter = "pi"
    title = "Pi"
    program = native_command = "pi"
    resume_argument = "--session"
    tested_versions = ("1.11.0",)
    home_variable = "PI_CODING_AGENT_DIR"
    default_home = ".pi/agent"
    staged_files = ("settings.json", "models.json", "AGENTS.md", "prompts/**", "skills/**")
    project_files = ("AGENTS.md", "CLAUDE.md")
    takes_file_links = False
    login = Login(())  # Its `/login` is typed at its own prompt.
    login_file_name = "auth.json"
    key_variables = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY")
    usage_scope = "turn"
    storage = _Sessions()

    def modes(self, unconstrained: bool) -> Sequence[str]:
        return ("allow",) if unconstrained else ("ask",)
