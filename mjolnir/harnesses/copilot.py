"""GitHub Copilot CLI, which speaks ACP itself."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence

from mjolnir.harnesses.base import AgentReport, Harness, Invocation, Login, ProviderFailure
from mjolnir.harnesses.last_record import last_record
from mjolnir.harnesses.loose_json import count_at, text_at
from mjolnir.harnesses.storage import TranscriptStorage
from mjolnir.protocol import Json


class _Sessions(TranscriptStorage):
    folders = "session-state"

    def transcript(self, native_id: str) -> str:
        return f"{native_id}/events.jsonl"

    def side_files(self, native_id: str) -> Sequence[str]:
        own = ("workspace.yaml", "plan.md", "checkpoints/**", "files/**")
        return [f"{native_id}/{name}" for name in own]


class Copilot(Harness):
    kind = "copilot"
    title = "GitHub Copilot CLI"
    program = native_command = "copilot"
    resume_argument = "--resume"
    tested_versions = ("1.0.102",)
    home_variable = "COPILOT_HOME"
    default_home = ".copilot"
    staged_files = ("settings.json", "copilot-instructions.md", "agents/**", "skills/**")
    project_files = ("AGENTS.md", ".github/copilot-instructions.md", ".github/instructions/**")
    directory_option = "--add-dir"
    login = Login(("login",))
    key_variables = ("COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY")
    read_only_modes = ("https://agentclientprotocol.com/protocol/session-modes#plan",)
    storage = _Sessions()

    def invocation(
        self, home: str | None, unconstrained: bool, options: Json, environ: Mapping[str, str]
    ) -> Invocation:
        allowed = "--allow-all" if unconstrained else "--allow-tool=write"
        return Invocation(("--acp", allowed), self.home_environment(home, environ))

    def is_notice(self, chunk: Json) -> bool:
        """Its own lines come whole, and a model's come a few words at a time."""
        text = text_at(chunk, "content", "text") or ""
        return text.startswith(("Info: ", "Warning: ")) and text.endswith(".")

    def recorded_end(self, home: str, native_id: str, since: float, said: str) -> Json | None:
        """It adds an error to the reply, where a model could have written the same words."""
        if "Error: " not in said:
            return {}
        error = last_record(f"{home}/session-state/{native_id}/events.jsonl", "session.error")
        start = (
            time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(since)) + f".{int(since % 1 * 1000):03}"
        )
        return error if (text_at(error, "timestamp") or "") >= start else None

    def failure(self, report: AgentReport) -> ProviderFailure | None:
        message = text_at(report.recorded, "data", "message")
        if message is None:
            return super().failure(report)
        return ProviderFailure.from_message(
            message,
            text_at(report.recorded, "data", "errorType"),
            count_at(report.recorded, "data", "statusCode"),
        )
