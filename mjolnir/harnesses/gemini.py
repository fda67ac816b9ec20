"""Gemini CLI, which speaks ACP itself."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from mjolnir.harnesses.base import Harness, Json, Login, NpmPackage, ProviderFailure, TurnReport
from mjolnir.harnesses.loose_json import count_at, text_at

_TRUST_VARIABLE = "GEMINI_CLI_TRUST_WORKSPACE"


class Gemini(Harness):
    kind = "gemini"
    title = "Gemini CLI"
    program = native_command = "gemini"
    package = NpmPackage("@google/gemini-cli", "0.72.0")
    arguments = ("--acp",)
    home_variable = "GEMINI_CLI_HOME"
    default_home = home_name = ".gemini"
    login = Login(())  # It asks how to log in when it first starts.
    login_file_name = "oauth_creds.json"
    key_variables = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    usage_scope = "turn"

    def settings(
        self, unconstrained: bool, options: Json, environ: Mapping[str, str]
    ) -> Mapping[str, str]:
        """A new checkout is a folder it has never seen, where it refuses both of our modes."""
        return {} if _TRUST_VARIABLE in environ else {_TRUST_VARIABLE: "true"}

    def modes(self, unconstrained: bool) -> Sequence[str]:
        return ("yolo", "autoEdit") if unconstrained else ("autoEdit", "default")

    def is_notice(self, chunk: Json) -> bool:
        return (text_at(chunk, "content", "text") or "").startswith("[MODE_UPDATE] ")

    def failure(self, report: TurnReport) -> ProviderFailure | None:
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

    def usage(self, report: TurnReport) -> Json | None:
        """Gemini leaves reasoning out of its output, and out of its total too."""
        usage = super().usage(report)
        if usage is not None:
            given = count_at(report.result, "usage", "outputTokens") or 0
            usage["output_tokens"] = given + usage.get("thought_tokens", 0)
            usage["total_tokens"] = usage["input_tokens"] + usage["output_tokens"]
        return usage
