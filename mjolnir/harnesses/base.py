"""What Mjolnir needs to know about one kind of agent."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]


class NpmPackage(NamedTuple):
    """A pinned adapter, installed on first use."""

    name: str
    version: str


class Invocation(NamedTuple):
    """How to start an agent, apart from its executable."""

    arguments: Sequence[str]
    environment: Mapping[str, str]


class TurnReport(NamedTuple):
    """All that an agent gave in answer to one prompt."""

    result: Json | None
    error: Json | None  # The JSON-RPC error, when there is no result.
    session_info: Sequence[Json]  # The turn's last few `session_info_update`s, oldest first.
    last_message: str  # The end of the agent's last message.


class ProviderFailure(NamedTuple):
    """Why a turn failed. Only a `transient` failure is worth sending again."""

    kind: Literal["quota", "transient", "authentication", "other"]
    message: str
    code: str | None = None
    http_status: int | None = None
    reset_at: str | None = None


class Harness:
    """A plain ACP agent. Each kind overrides what it does differently."""

    kind: str
    title: str
    program: str | None = None
    package: NpmPackage | None = None
    home_variable: str | None = None
    default_home: str | None = None  # Below the user's home directory.

    def invocation(
        self, home: str | None, unconstrained: bool, options: Json, environ: Mapping[str, str]
    ) -> Invocation:
        """The arguments, and what to add to `environ`, the environment that the agent will have."""
        return Invocation((), {self.home_variable: home} if self.home_variable and home else {})

    def modes(self, unconstrained: bool) -> Sequence[str]:
        """The session modes to run in, best first. The first one on offer is set."""
        return ()

    def is_notice(self, chunk: Json) -> bool:
        """Whether an `agent_message_chunk` comes from the adapter rather than the model."""
        return False

    def failure(self, report: TurnReport) -> ProviderFailure | None:
        """What went wrong, even if the agent called it a success."""
        if report.error is None:
            return None
        return ProviderFailure("other", str(report.error.get("message")))

    def usage(self, report: TurnReport) -> Json | None:
        """The turn's token counts in the API's shape, if the agent gave any."""
        return None
