"""Kimi Code, which speaks ACP itself."""

from __future__ import annotations

import glob
from collections.abc import Sequence

from mjolnir.harnesses.base import AgentReport, Harness, Login, ProviderFailure
from mjolnir.harnesses.last_record import last_record
from mjolnir.harnesses.loose_json import count_at, text_at
from mjolnir.protocol import Json


class Kimi(Harness):
    kind = "kimi"
    bundles_only_when_still = True
    quota_stop_reason = "QuotaLimit"
    title = "Kimi Code"
    program = native_command = "kimi"
    tested_versions = ("2.1.0",)
    arguments = ("acp",)
    home_variable = "KIMI_CODE_HOME"
    default_home = ".kimi-code"
    staged_files = ("config.toml", "AGENTS.md", "skills/**")
    login = Login(("login",))
    login_file_name = "credentials/kimi-code.json"

    def modes(self, unconstrained: bool) -> Sequence[str]:
        return ("auto",) if unconstrained else ()

    def recorded_end(self, home: str, native_id: str, since: float, said: str) -> Json | None:
        folder = f"{glob.escape(home)}/sessions/*/{glob.escape(native_id)}"
        for path in glob.glob(f"{folder}/agents/main/wire.jsonl"):
            ended = last_record(path, "turn.ended")
            return ended if (count_at(ended, "time") or 0) >= int(since * 1000) else None
        return {}

    def failure(self, report: AgentReport) -> ProviderFailure | None:
        """It answers `end_turn` for all but a refused login, and says nothing."""
        if text_at(report.recorded, "reason") != "failed":
            return super().failure(report)
        return ProviderFailure.from_message(
            text_at(report.recorded, "error", "message") or "Kimi failed without saying why",
            text_at(report.recorded, "error", "code"),
            count_at(report.recorded, "error", "details", "statusCode"),
        )
