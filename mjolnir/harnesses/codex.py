"""Codex, through its ACP adapter."""

from __future__ import annotations

import base64
import json
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType

from mjolnir.harnesses.base import AgentReport, Harness, Login, NpmPackage, ProviderFailure, Renewal
from mjolnir.harnesses.codex_usage import responses_in
from mjolnir.harnesses.loose_json import count_at, text_at, value_at, with_members
from mjolnir.harnesses.project_setup import ClonedProject, ProjectSetup
from mjolnir.harnesses.storage import PaidResponse, TranscriptHeader, TranscriptStorage
from mjolnir.protocol import Json

_NOTICES = ("Warning: ", "Config warning: ", "*Context compacted")
_ID_LENGTH = 36
_FOR_GOOD = re.compile(r"Yes, and don't ask again for commands that start with `(.+)`")
_DELEGATING = ("agents.enabled", "features.multi_agent", "features.multi_agent_v2")


class _Rollouts(TranscriptStorage):
    """Codex's transcripts. It refills the databases beside them, which hold absolute paths."""

    folders = "sessions"

    def transcript(self, native_id: str) -> str:
        return f"*/*/*/rollout-????-??-??T??-??-??-{native_id}.jsonl"

    def header(self, first_line: object) -> TranscriptHeader:
        meta = value_at(first_line, "payload")
        return TranscriptHeader(
            text_at(meta, "id"),
            parent=text_at(meta, "source", "subagent", "thread_spawn", "parent_thread_id"),
            base=text_at(meta, "history_base", "thread_id"),
            base_bytes=count_at(meta, "history_base", "end_byte_offset"),
        )

    def responses(self, record: Json, memory: Json) -> Iterable[PaidResponse]:
        return responses_in(record, memory)

    def possible_sub_agents(self, native_id: str, paths: Sequence[str]) -> Sequence[str]:
        """Ids begin with the time, so years of earlier conversations need not be opened."""
        return [path for path in paths if path.removesuffix(".jsonl")[-_ID_LENGTH:] > native_id]


class Codex(Harness):
    kind = "codex"
    title = "Codex"
    program = "codex-acp"
    native_command = "codex"
    resume_argument = "resume"
    forks_at_message = True
    package = NpmPackage("@agentclientprotocol/codex-acp", "2.13.0")
    tested_versions = ("2.14.1",)
    home_variable = "CODEX_HOME"
    default_home = ".codex"
    staged_files = (
        "config.toml",
        "*.config.toml",
        "AGENTS.md",
        "AGENTS.override.md",
        "prompts/**",
        "rules/**",
        "skills/**",
    )
    project_files = ("AGENTS.md", "AGENTS.override.md", ".agents/skills/**", ".codex/skills/**")
    project_settings = (".codex/config.toml", ".codex/hooks.json", ".codex/rules/**")
    keeps_approvals_in_home = True
    option_keys = ("codex_profile",)
    login = Login(("login",), program="codex")
    login_file_name = "auth.json"
    # Well before the last five minutes, in which every running Codex would try at once.
    renewal = Renewal(
        arguments=("cli", "app-server"),
        messages=[
            {
                "id": "start",
                "method": "initialize",
                "params": {"clientInfo": {"name": "mjolnir", "version": "1"}},
            },
            {"method": "initialized"},
            {"id": "renewal", "method": "account/read", "params": {"refreshToken": True}},
        ],
        answer=b'"id":"renewal"',
        lead_seconds=900,
        is_locked=False,
    )
    key_variables = ("CODEX_API_KEY", "OPENAI_API_KEY")
    usage_scope = "turn"
    reports_tasks = True
    has_own_sandbox = True
    # Once it reports tasks, it sends a command's output only if asked to.
    client_meta = MappingProxyType({"terminal_output_delta": True})
    error_code_key = "codexErrorInfo"
    storage = _Rollouts()

    def settings(
        self, unconstrained: bool, options: Json, environ: Mapping[str, str]
    ) -> Mapping[str, str]:
        return {"INITIAL_AGENT_MODE": self.modes(unconstrained)[0]}

    def login_expiry(self, login: Json) -> float | None:
        if not text_at(login, "tokens", "refresh_token"):
            return None
        try:
            _, claims, _ = (text_at(login, "tokens", "access_token") or "").split(".")
            return count_at(json.loads(base64.urlsafe_b64decode(f"{claims}==")), "exp")
        except ValueError:
            return None

    def project_setup(self, project: ClonedProject, environ: Mapping[str, str]) -> ProjectSetup:
        rules = "".join(f"{rule}\n" for rule in project.approvals)
        return ProjectSetup(settings={".codex/rules/approved.rules": rules} if rules else {})

    def lasting_rules(self, subject: str, details: str, choice: str) -> list[str]:
        found = _FOR_GOOD.fullmatch(choice)
        try:
            words = shlex.split(found[1]) if found else []
        except ValueError:
            return []
        pattern = json.dumps(words, ensure_ascii=False)
        return [f'prefix_rule(pattern={pattern}, decision="allow")'] if words else []

    def restrictions(
        self, own_subagents: bool, read_only: bool, environ: Mapping[str, str]
    ) -> Mapping[str, str]:
        if own_subagents:
            return {}
        off = dict.fromkeys(_DELEGATING, False)
        return {"CODEX_CONFIG": with_members(environ.get("CODEX_CONFIG"), off)}

    def modes(self, unconstrained: bool) -> Sequence[str]:
        return ("agent-full-access",) if unconstrained else ("workspace-write",)

    def is_notice(self, chunk: Json) -> bool:
        # Errors lack an id too, but stay in the message, where `failure` reads them.
        text = text_at(chunk, "content", "text") or ""
        return value_at(chunk, "messageId") is None and text.startswith(_NOTICES)

    def failure(self, report: AgentReport) -> ProviderFailure | None:
        failure = super().failure(report)
        if failure is not None:
            spent = failure.code == "usageLimitExceeded"
            return failure._replace(kind="quota") if spent else failure
        if _last_thread_status(report) != "systemError":
            return None
        # The adapter answers `end_turn`, and appends the provider's words to the reply.
        words = report.last_message.strip().rpartition("\n\n")[2]
        return ProviderFailure.from_message(words or "Codex failed without saying why")


def _last_thread_status(report: AgentReport) -> str | None:
    path = ("_meta", "codex", "threadStatus", "type")
    return next(filter(None, (text_at(info, *path) for info in report.session_info[::-1])), None)
