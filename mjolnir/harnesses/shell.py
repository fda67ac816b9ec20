"""The built-in agent, which runs each prompt as a shell command."""

from __future__ import annotations

from mjolnir.harnesses.base import AgentReport, Harness, ProviderFailure, error_message


class Shell(Harness):
    kind = "shell"
    title = "Shell"

    def failure(self, report: AgentReport) -> ProviderFailure | None:
        """There is no provider, and a command is never worth running again unasked."""
        if report.error is None:
            return None
        return ProviderFailure("other", error_message(report.error))
