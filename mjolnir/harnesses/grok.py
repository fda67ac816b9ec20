"""Grok Build, which speaks ACP itself."""

from __future__ import annotations

from collections.abc import Mapping

from mjolnir.harnesses.base import Harness, Invocation, Json, Login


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
