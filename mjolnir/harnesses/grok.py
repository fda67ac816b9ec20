"""Grok Build, which speaks ACP itself."""

from __future__ import annotations

from collections.abc import Mapping

from mjolnir.harnesses.base import Harness, Invocation, Json, Login, TurnReport
from mjolnir.harnesses.loose_json import count_at, value_at
from mjolnir.harnesses.token_counts import token_counts

_TICKS_PER_USD = 10**10


class Grok(Harness):
    kind = "grok"
    title = "Grok Build"
    program = native_command = "grok"
    home_variable = "GROK_HOME"
    default_home = ".grok"
    login = Login(("login",))
    login_file_name = "auth.json"
    key_variables = ("XAI_API_KEY",)

    def invocation(
        self, home: str | None, unconstrained: bool, options: Json, environ: Mapping[str, str]
    ) -> Invocation:
        environment = self.home_environment(home, environ)
        if not unconstrained:
            return Invocation(("agent", "stdio"), environment)
        arguments = ("agent", "--always-approve", "stdio")
        return Invocation(arguments, {**environment, "GROK_SANDBOX": "off"})

    def usage(self, report: TurnReport) -> Json | None:
        """Grok keeps its own ledger of the prompt, with a row for each model."""
        ledger = value_at(report.result, "_meta", "usage")
        counts = _counts(ledger)
        if counts is None:
            return super().usage(report)
        whole = counts["total_tokens"] and value_at(ledger, "usageIsIncomplete") is not True
        usage: Json = {"scope": "turn" if whole else "unspecified", **counts}
        rows = value_at(ledger, "modelUsage")
        by_model = {
            model: {"scope": usage["scope"], **row_counts}
            for model, row in (rows.items() if isinstance(rows, dict) else ())
            if (row_counts := _counts(row))
        }
        details = {
            "model_calls": count_at(ledger, "modelCalls"),
            "api_duration_ms": count_at(ledger, "apiDurationMs"),
            "cost": _cost(ledger),
            "model_usage": by_model or None,
        }
        if given := {name: value for name, value in details.items() if value is not None}:
            usage["provider_details"] = given
        return usage


def _counts(row: object) -> dict[str, int] | None:
    if not isinstance(row, dict):
        return None
    renamed = {
        "thoughtTokens": row.get("reasoningTokens"),
        "cachedWriteTokens": row.get("cacheCreationTokens"),
    }
    return token_counts({**renamed, **row})


def _cost(ledger: object) -> Json | None:
    ticks = count_at(ledger, "costUsdTicks")
    if ticks is None:
        return None
    dollars, fraction = divmod(ticks, _TICKS_PER_USD)
    partial = any(value_at(ledger, key) is True for key in ("costIsPartial", "usageIsIncomplete"))
    return {"usd_ticks": ticks, "usd": f"{dollars}.{fraction:010}", "is_partial": partial}
