"""Muse Code, through an ACP adapter that the user installs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from mjolnir.harnesses.base import Harness, Login
from mjolnir.protocol import Json


class Muse(Harness):
    kind = "muse"
    title = "Muse Code"
    program = "muse-acp"
    native_command = "muse"
    home_variable = "XDG_CONFIG_HOME"
    default_home = ".config/muse"
    staged_files = ("settings.json", "AGENTS.md", "skills/**")
    home_name = "muse"
    login = Login(("login",), program="muse")
    login_file_name = "auth.json"
    usage_scope = "turn"

    def settings(
        self, unconstrained: bool, options: Json, environ: Mapping[str, str]
    ) -> Mapping[str, str]:
        if not unconstrained:
            return {}
        given = environ.get("MUSE_SERVE_ARGS", "")
        return {"MUSE_SERVE_ARGS": f"{given} --disable-sandbox".strip()}

    def modes(self, unconstrained: bool) -> Sequence[str]:
        return ("allowAll",) if unconstrained else ("promptUnmatched",)

    def details(self, given: object, scope: str) -> Json:
        """Muse is paid for by subscription, so a turn has no price."""
        return {k: v for k, v in super().details(given, scope).items() if k != "cost"}
