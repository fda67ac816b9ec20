"""Gemini CLI, which speaks ACP itself."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from mjolnir.harnesses.base import AgentReport, Harness, Login, NpmPackage, ProviderFailure
from mjolnir.harnesses.loose_json import count_at, object_at, text_at
from mjolnir.harnesses.storage import (
    PaidResponse,
    TranscriptFolder,
    TranscriptHeader,
    TranscriptStorage,
    is_plain_name,
)
from mjolnir.protocol import Json

_TRUST_VARIABLE = "GEMINI_CLI_TRUST_WORKSPACE"
_COMMENT = re.compile(rb'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_REGISTRY = "projects.json"
_MARKER = ".project_root"


class _Chats(TranscriptStorage):
    folders = "tmp/*"
    index = (_REGISTRY, f"tmp/*/{_MARKER}")
    resolves_cwd = False

    def folder(self, cwd: str, index: Mapping[str, str]) -> TranscriptFolder:
        """Gemini believes its registry unless a marker disagrees, and then looks for a marker."""
        owners = {path.split("/")[1]: index[path].strip() for path in index if path != _REGISTRY}
        try:
            name = text_at(json.loads(index.get(_REGISTRY, "{}")), "projects", cwd) or ""
        except ValueError:
            name = ""
        if not is_plain_name(name) or owners.get(name, cwd) != cwd:
            unused = f"project-{hashlib.sha256(os.fsencode(cwd)).hexdigest()[:16]}"
            name = next((name for name, owner in owners.items() if owner == cwd), unused)
        return TranscriptFolder(f"tmp/{name}", {_MARKER: cwd})

    def transcript(self, native_id: str) -> str:
        return f"chats/session-*-{native_id[:8]}.jsonl"

    def side_files(self, native_id: str) -> Sequence[str]:
        own = [f"{native_id}/{name}/**" for name in ("plans", "tasks", "tracker")]
        return (f"chats/{native_id}/**", f"tool-outputs/session-{native_id}/**", *own)

    def header(self, first_line: object) -> TranscriptHeader:
        return TranscriptHeader(text_at(first_line, "sessionId"))

    def responses(self, record: Json, memory: Json) -> Iterable[PaidResponse]:
        given, output, thoughts, cached = (
            count_at(record, "tokens", name) or 0
            for name in ("input", "output", "thoughts", "cached")
        )
        counts = max(given - cached, 0), output + thoughts, cached, 0, 0
        name, model = text_at(record, "id") or "", text_at(record, "model") or ""
        return [PaidResponse(name, model, counts)] if any(counts) else []

    def renewal(self, now: datetime) -> object:
        """As it starts, Gemini deletes the chats that say they are 30 days old."""
        return {"$set": {"lastUpdated": now.strftime("%Y-%m-%dT%H:%M:%S.000Z")}}


def _is_trusted(directory: str, rules: Json) -> bool:
    """As Gemini reads its list, in which the longest path that matches decides."""
    for path in sorted(rules, key=len, reverse=True):
        folder = os.path.realpath(os.path.dirname(path) if rules[path] == "TRUST_PARENT" else path)
        if os.path.commonpath([folder, os.path.realpath(directory)]) == folder:
            return rules[path] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


class Gemini(Harness):
    kind = "gemini"
    title = "Gemini CLI"
    program = native_command = "gemini"
    resume_argument = "--resume"
    package = NpmPackage("@google/gemini-cli", "0.72.0")
    arguments = ("--acp",)
    home_variable = "GEMINI_CLI_HOME"
    default_home = home_name = ".gemini"
    staged_files = (
        "settings.json",
        "google_accounts.json",
        "GEMINI.md",
        "commands/**",
        "policies/**",
        "skills/**",
    )
    project_files = (
        "GEMINI.md",
        ".geminiignore",
        *(f".gemini/{name}/**" for name in ("agents", "commands", "hooks", "skills")),
    )
    project_settings = (".gemini/settings.json", ".gemini/.env")
    takes_file_links = False  # It asks about each, and then drops the prompt's images.
    directory_option = "--include-directories"
    login = Login(())  # It asks how to log in when it first starts.
    login_file_name = "oauth_creds.json"
    key_variables = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    usage_scope = "turn"
    forgets_failed_prompts = True
    storage = _Chats()

    def settings(
        self, unconstrained: bool, options: Json, environ: Mapping[str, str]
    ) -> Mapping[str, str]:
        """A trusted folder's hooks and MCP servers run unasked, as all else does then."""
        return {_TRUST_VARIABLE: "true"} if unconstrained and _TRUST_VARIABLE not in environ else {}

    def trust(
        self, home: str, sources: Sequence[str], environ: Mapping[str, str]
    ) -> Mapping[str, str]:
        path = environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or f"{home}/trustedFolders.json"
        try:
            with open(path, "rb") as file:
                rules = object_at(json.loads(_COMMENT.sub(rb"\1", file.read())))
        except (OSError, ValueError):
            return {}
        is_trusted = sources and all(_is_trusted(each, rules) for each in sources)
        return {_TRUST_VARIABLE: "true"} if is_trusted and _TRUST_VARIABLE not in environ else {}

    def modes(self, unconstrained: bool) -> Sequence[str]:
        return ("yolo", "autoEdit") if unconstrained else ("autoEdit", "default")

    def is_notice(self, chunk: Json) -> bool:
        return (text_at(chunk, "content", "text") or "").startswith("[MODE_UPDATE] ")

    def failure(self, report: AgentReport) -> ProviderFailure | None:
        """The message is often the provider's whole response."""
        failure = super().failure(report)
        if failure is None:
            return None
        try:
            response = json.loads(failure.message)
        except (ValueError, RecursionError):
            return failure
        message = text_at(response, "error", "message") or failure.message
        return failure._replace(message=message, code=text_at(response, "error", "status"))

    def counts(self, usage: object) -> dict[str, int] | None:
        """Gemini leaves reasoning out of its output, and out of its total too."""
        parts = ("inputTokens", "outputTokens", "thoughtTokens")
        total = sum(count_at(usage, part) or 0 for part in parts)
        return super().counts({**object_at(usage), "totalTokens": total})
