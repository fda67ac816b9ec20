"""What the typed clients return. The fields are the API's, and any that it adds are ignored."""

from typing import Any, Literal

from attrs import frozen

Lifecycle = Literal["live", "starting", "suspending", "suspended", "failed"]
Role = Literal["user", "agent", "thought", "tool", "terminal", "plan", "plan_proposal", "system"]
Outcome = Literal[
    "finished", "input_required", "error", "cancelled", "quota_limit", "timeout", "stopped"
]


@frozen
class Workspace:
    id: str
    name: str


@frozen
class Created:
    session_id: str
    notice: str | None = None


@frozen
class Elicitation:
    id: str
    message: str
    fields: tuple[dict[str, Any], ...]


@frozen
class BackgroundTask:
    id: str
    command: str
    started_at_ms: int
    can_stop: bool


@frozen
class Session:
    id: str
    workspace_id: str
    title: str
    profile_id: str
    target_id: str
    lifecycle: Lifecycle
    is_idle: bool
    queued_prompts: int
    error: str | None = None
    progress: str | None = None
    directory: str | None = None
    background_tasks: tuple[BackgroundTask, ...] = ()
    pending_elicitations: tuple[Elicitation, ...] = ()
    unsent_prompts: int = 0
    lost_work: str | None = None


@frozen
class Usage:
    """A counter that the agent did not report is None."""

    scope: str
    total_tokens: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    thought_tokens: int | None = None
    cached_read_tokens: int | None = None
    cached_write_tokens: int | None = None


@frozen
class WaitResult:
    """A turn that went wrong is a result like any other, so look at `outcome`."""

    outcome: Outcome
    session: Session
    final_message: str | None = None
    message: str | None = None
    stop_reason: str | None = None
    turn_id: int | None = None
    elapsed_ms: int | None = None
    tool_calls: int | None = None
    usage: Usage | None = None
    pending_elicitations: tuple[Elicitation, ...] = ()


@frozen
class Item:
    stable_id: str
    position: int
    seq: int
    role: Role
    text: str


@frozen
class TranscriptPage:
    items: tuple[Item, ...]
    next_after_seq: int
    latest_seq: int
