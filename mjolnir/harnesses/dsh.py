"""DeepSeek Harness, through an ACP adapter that the user installs."""

from __future__ import annotations

from collections.abc import Sequence

from mjolnir.harnesses.base import Harness


class Dsh(Harness):
    kind = "dsh"
    title = "DeepSeek Harness"
    program = "dsh-acp"
    native_command = "dsh"
    home_variable = "DSH_ACP_DATA_DIR"
    default_home = ".dsh"
    staged_files = ("AGENTS.md", "skills/**")
    key_variables = ("DEEPSEEK_API_KEY",)

    def modes(self, unconstrained: bool) -> Sequence[str]:
        return ("allow",) if unconstrained else ("ask",)
