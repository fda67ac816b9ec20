"""Grok Build, which speaks ACP itself."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from urllib.parse import quote

from mjolnir.harnesses.base import AgentReport, Harness, Invocation, Login
from mjolnir.harnesses.loose_json import count_at, object_at, text_at, value_at
from mjolnir.harnesses.storage import TranscriptFolder, TranscriptStorage
from mjolnir.protocol import Json

_NOTIFICATIONS = ("_x.ai/session/update", "_x.ai/session_notification", "session/update")
_LONGEST_NAME = 255


class _Sessions(TranscriptStorage):
    folders = "sessions/*"

    def folder(self, cwd: str, index: Mapping[str, str]) -> TranscriptFolder:
        return TranscriptFolder(f"sessions/{quote(cwd, safe='')[:_LONGEST_NAME]}")

    def transcript(self, native_id: str) -> str:
        return f"{native_id}/updates.jsonl"

    def side_files(self, native_id: str) -> Sequence[str]:
        return (f"{native_id}/**",)


class Grok(Harness):
    kind = "grok"
    title = "Grok Build"
    program = native_command = "grok"
    tested_versions = ("1.0.41",)
    home_variable = "GROK_HOME"
    default_home = ".grok"
    staged_files = ("config.toml", "AGENTS.md", "skills/**")
    login = Login(("login",))
    login_file_name = "auth.json"
    key_variables = ("XAI_API_KEY",)
    storage = _Sessions()

    def invocation(
        self, home: str | None, unconstrained: bool, options: Json, environ: Mapping[str, str]
    ) -> Invocation:
        environment = self.home_environment(home, environ)
        if not unconstrained:
            return Invocation(("agent", "stdio"), environment)
        arguments = ("agent", "--always-approve", "stdio")
        return Invocation(arguments, {**environment, "GROK_SANDBOX": "off"})

    def usage_notice(self, method: str, params: Json) -> Json | None:
        update = object_at(params, "update")
        if method in _NOTIFICATIONS and update.get("sessionUpdate") == "turn_completed":
            return {key: update.get(key) for key in ("prompt_id", "usage", "elapsed_ms")}
        return None

    def counts(self, usage: object) -> dict[str, int] | None:
        """Grok's input always includes the cache, and it does not always give a total."""
        total = sum(count_at(usage, part) or 0 for part in ("inputTokens", "outputTokens"))
        implied = {
            "totalTokens": total,
            "thoughtTokens": value_at(usage, "reasoningTokens"),
            "cachedWriteTokens": value_at(usage, "cacheCreationTokens"),
        }
        return super().counts({**implied, **object_at(usage)})

    def usage(self, report: AgentReport) -> Json | None:
        """Grok gives a prompt's usage in the answer, in a notification, or in both."""
        meta = object_at(report.result, "_meta")
        prompt_id = text_at(meta, "promptId")
        notices = (each for each in report.usage_notices[::-1] if each["prompt_id"] == prompt_id)
        notice = next(notices, {}) if prompt_id else {}
        failed = value_at(report.error, "data", "promptUsage")
        for usage in map(object_at, (meta.get("usage"), notice.get("usage"), failed)):
            if counts := self.counts(usage):
                return self._from_usage({**usage, "elapsedMs": notice.get("elapsed_ms")}, counts)
        return super().usage(report)

    def _from_usage(self, usage: Json, counts: dict[str, int]) -> Json:
        incomplete = usage.get("usageIsIncomplete") is True
        scope = "turn" if counts["total_tokens"] and not incomplete else "unspecified"
        details = self.details({**usage, "costIsPartial": True} if incomplete else usage, scope)
        return {"scope": scope, **counts, **({"provider_details": details} if details else {})}
