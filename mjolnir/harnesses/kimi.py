"""Kimi Code, which speaks ACP itself."""

from __future__ import annotations

from collections.abc import Sequence

from mjolnir.harnesses.base import Harness, Login


class Kimi(Harness):
    kind = "kimi"
    bundles_only_when_still = True
    quota_stop_reason = "QuotaLimit"
    title = "Kimi Code"
    program = native_command = "kimi"
    arguments = ("acp",)
    home_variable = "KIMI_CODE_HOME"
    default_home = ".kimi-code"
    staged_files = ("config.toml", "AGENTS.md", "skills/**")
    login = Login(("login",))
    login_file_name = "credentials/kimi-code.json"

    def modes(self, unconstrained: bool) -> Sequence[str]:
        return ("auto",) if unconstrained else ()
