"""Claude Code, through its ACP adapter."""

from __future__ import annotations

import getpass
import hashlib
import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from mjolnir.harnesses import claude_approvals, claude_project
from mjolnir.harnesses.base import (
    AgentReport,
    Harness,
    Login,
    NpmPackage,
    ProviderFailure,
    Renewal,
    SessionNeeds,
)
from mjolnir.harnesses.claude_usage import responses_in
from mjolnir.harnesses.loose_json import count_at, text_at
from mjolnir.harnesses.project_setup import ClonedProject, ProjectSetup
from mjolnir.harnesses.storage import PaidResponse, TranscriptFolder, TranscriptStorage
from mjolnir.protocol import Json

SETUP_TOKEN_VARIABLE = "CLAUDE_CODE_OAUTH_TOKEN"
_LONGEST_FOLDER_NAME = 200
_DELEGATING = ("Agent", "Task")
# Plan mode lets it write its plan, and ask to leave the mode.
_WRITING = ("Edit", "Write", "NotebookEdit", "ExitPlanMode")


class _Projects(TranscriptStorage):
    folders = "projects/*"

    def folder(self, cwd: str, index: Mapping[str, str]) -> TranscriptFolder:
        """Claude prefers this folder and then tries the others, so a near miss is harmless."""
        return TranscriptFolder(
            f"projects/{re.sub('[^a-zA-Z0-9]', '-', cwd)[:_LONGEST_FOLDER_NAME]}"
        )

    def transcript(self, native_id: str) -> str:
        return f"{native_id}.jsonl"

    def side_files(self, native_id: str) -> Sequence[str]:
        return (f"{native_id}/subagents/**", f"{native_id}/tool-results/**")

    def responses(self, record: Json, memory: Json) -> Iterable[PaidResponse]:
        return responses_in(record, memory)


class Claude(Harness):
    kind = "claude"
    title = "Claude Code"
    program = "claude-agent-acp"
    native_command = "claude"
    resume_argument = "--resume"
    package = NpmPackage("@agentclientprotocol/claude-agent-acp", "0.101.0")
    tested_versions = ("0.117.1",)
    home_variable = "CLAUDE_CONFIG_DIR"
    default_home = ".claude"
    staged_files = (
        "settings.json",
        "CLAUDE.md",
        "agents/**",
        "commands/**",
        "rules/**",
        "skills/**",
    )
    project_files = (
        *claude_project.INSTRUCTIONS,
        *(f".claude/{name}/**" for name in ("agents", "commands", "hooks", "rules", "skills")),
    )
    approvals_file = ".claude/settings.local.json"
    project_settings = (".claude/settings.json", approvals_file, ".mcp.json")
    login = Login(("--cli", "auth", "login"))
    setup_token = Login(("--cli", "setup-token"))
    login_file_name = ".credentials.json"
    # It renews as it starts, but only in the last five minutes.
    renewal = Renewal(
        arguments=(
            *("--cli", "--print", "--verbose", "--no-session-persistence", "--strict-mcp-config"),
            *("--input-format", "stream-json", "--output-format", "stream-json"),
            *("--settings", '{"disableAllHooks": true}'),
        ),
        messages=[
            {"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}}
        ],
        answer=None,
        lead_seconds=295,
        is_locked=True,
    )
    key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", SETUP_TOKEN_VARIABLE)
    usage_scope = "turn"
    reports_tasks = True
    forks_at_message = True
    error_code_key = "errorKind"
    storage = _Projects()

    def modes(self, unconstrained: bool) -> Sequence[str]:
        # Root is not offered `bypassPermissions`.
        return ("bypassPermissions", "acceptEdits") if unconstrained else ("acceptEdits", "default")

    def keychain_command(
        self, home: str, environ: Mapping[str, str], platform: str = sys.platform
    ) -> list[str]:
        if platform != "darwin":
            return []
        variables = {**environ, **self.home_environment(home, environ)}
        named = variables.get("CLAUDE_SECURESTORAGE_CONFIG_DIR", variables.get(self.home_variable))
        service = "Claude Code-credentials"
        if named:
            digest = hashlib.sha256(os.fsencode(unicodedata.normalize("NFC", named)))
            service += f"-{digest.hexdigest()[:8]}"
        user = environ.get("USER") or getpass.getuser()
        account = user if re.fullmatch(r"[a-zA-Z0-9._-]+", user) else "claude-code-user"
        return ["/usr/bin/security", "find-generic-password", "-a", account, "-w", "-s", service]

    def login_expiry(self, login: Json) -> float | None:
        at_ms = count_at(login, "claudeAiOauth", "expiresAt")
        return at_ms / 1000 if at_ms and text_at(login, "claudeAiOauth", "refreshToken") else None

    def project_setup(self, project: ClonedProject, environ: Mapping[str, str]) -> ProjectSetup:
        variables = {**environ, **self.home_environment(project.home, environ)}
        directory = variables.get(self.home_variable) or variables.get("HOME", "")
        return claude_project.project_setup(project, os.path.join(directory, ".claude.json"))

    def lasting_rules(self, subject: str, details: str, choice: str) -> list[str]:
        return claude_approvals.lasting_rules(subject, details, choice)

    def session_meta(self, wanted: SessionNeeds) -> Json:
        """The adapter would put servers and settings in Claude's argv, so it is given files."""
        withheld = [
            *(() if wanted.own_subagents else _DELEGATING),
            *(_WRITING if wanted.read_only else ()),
        ]
        options = {
            "allowedTools": [f"mcp__{name}" for name in wanted.servers],
            "disallowedTools": withheld,
            "additionalDirectories": [wanted.attachments],
            "extraArgs": dict(wanted.option_files),
        }
        return {"claudeCode": {"options": options}}

    def is_notice(self, chunk: Json) -> bool:
        text = text_at(chunk, "content", "text") or ""
        if text_at(chunk, "messageId") is None and text.startswith("**Task stopped by user:**"):
            return True
        return text_at(chunk, "_meta", "claudeCode", "kind") == "informational"

    def failure(self, report: AgentReport) -> ProviderFailure | None:
        failure = super().failure(report)
        if failure is None:
            return None
        if failure.code == "billing_error" or (
            failure.code == "rate_limit" and failure.reset_at and failure.kind == "other"
        ):
            return failure._replace(kind="quota")
        if failure.code == "authentication_failed" and failure.kind != "login":
            return failure._replace(kind="authentication")
        if failure.code in ("server_error", "overloaded"):
            return failure.unless_known("transient")
        return failure
