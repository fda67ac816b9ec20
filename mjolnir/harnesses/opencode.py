"""OpenCode, which speaks ACP itself."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence

from mjolnir.harnesses.base import Harness, Json, Login, NpmPackage, TurnReport

# OpenCode has no mode for this, and by default it asks for none of them.
_ASKED_FOR = ("bash", "webfetch", "websearch")


class OpenCode(Harness):
    kind = "opencode"
    title = "OpenCode"
    program = native_command = "opencode"
    package = NpmPackage("opencode-ai", "1.19.5")
    arguments = ("acp",)
    # XDG_CONFIG_HOME would work too, but git and every other tool that it runs would follow it.
    home_variable = "OPENCODE_CONFIG_DIR"
    default_home = ".config/opencode"
    login = Login(("auth", "login"))
    key_variables = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENCODE_API_KEY")
    usage_scope = "last_request"
    error_code_key = "errorName"

    def settings(
        self, unconstrained: bool, options: Json, environ: Mapping[str, str]
    ) -> Mapping[str, str]:
        if unconstrained or "OPENCODE_PERMISSION" in environ:
            return {}
        return {"OPENCODE_PERMISSION": json.dumps(dict.fromkeys(_ASKED_FOR, "ask"))}

    def usual_home(self, environ: Mapping[str, str]) -> str | None:
        if environ.get("XDG_CONFIG_HOME") and not environ.get("OPENCODE_CONFIG_DIR"):
            return os.path.normpath(os.path.join(environ["XDG_CONFIG_HOME"], "opencode"))
        return super().usual_home(environ)

    def login_file(self, home: str, environ: Mapping[str, str]) -> str | None:
        data = environ.get("XDG_DATA_HOME") or os.path.join(environ.get("HOME", ""), ".local/share")
        return os.path.join(data, "opencode", "auth.json")

    def executables(self, program: str, platform: str) -> Sequence[str]:
        """`.bin/opencode` is a stub, which an install script would have replaced."""
        # Unlike the faster build, the baseline one runs on processors without AVX2.
        builds = (platform.replace("x64", "x64-baseline"), platform)
        return [f"opencode-{build}/bin/opencode" for build in builds]

    def modes(self, unconstrained: bool) -> Sequence[str]:
        return ("build",)

    def usage(self, report: TurnReport) -> Json | None:
        """A request that was cut off counts zero, even in a turn that is said to have ended."""
        usage = super().usage(report)
        return {**usage, "scope": "unspecified"} if usage and not usage["total_tokens"] else usage
