"""A session as the monitor API shows it."""

from typing import Any, Literal

from attrs import evolve, frozen

import mjolnir
from mjolnir.monitor.process_environment import Launcher, ProviderEndpoint
from mjolnir.shapes.fleet import State, SubagentSummary


@frozen
class Background:
    name: str
    detached: bool


@frozen(kw_only=True)
class SessionState:
    """Times are Unix seconds. `managed` and `title` are only on sessions that Mjolnir runs."""

    version: int = 1
    session_id: str
    state: State
    adapter: str
    cwd: str = ""
    transcript_path: str = ""
    git_branch: str = ""
    project_name: str = ""
    head_commit: str = ""
    yield_state: Literal["productive", "reverted", "unknown"] = "unknown"
    pid: int | None = None
    launcher: Launcher | None = None
    route: ProviderEndpoint | None = None
    background: Background | None = None
    first_seen: int
    updated_at: int = 0
    confidence: Literal["medium", "high"] = "medium"
    event_count: int = 1
    last_event: str
    metrics: dict[str, Any]
    parent_session_id: str | None = None
    subagents: SubagentSummary | None = None
    daemon_version: str = mjolnir.__version__
    last_transcript_size: int = 0
    state_since: int | None = None
    waiting_start_time: int | None = None
    autonomy_span_start: int | None = None
    autonomy_span_pending_end: int | None = None
    autonomy_span_start_lower_bound: bool | None = None
    managed: bool | None = None
    title: str | None = None

    def as_of(self, now: float) -> "SessionState":
        """With the time that has elapsed since it last changed."""
        elapsed = self.metrics["elapsed_seconds"] + max(int(now) - self.updated_at, 0)
        return evolve(self, metrics={**self.metrics, "elapsed_seconds": elapsed})


def storable(text: str) -> str:
    """SQLite refuses the lone surrogates that file names and agents can hold."""
    return text.encode(errors="replace").decode()
