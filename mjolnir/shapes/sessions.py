"""Sessions and workspaces."""

from typing import Literal

from attrs import field, frozen

from mjolnir.model.holds import Budget, Hold, QuotaRecovery
from mjolnir.model.landing import Landed, MergeConflict
from mjolnir.model.offers import Setting
from mjolnir.model.options import ModelSelection, SubagentPolicy
from mjolnir.model.snapshot import Activity, ChatPhase, Lifecycle
from mjolnir.model.turns import Diagnostic, Evidence
from mjolnir.shapes import validators
from mjolnir.shapes.annotations import OMITTED, Unread
from mjolnir.shapes.worker_reports import BackgroundTask, Elicitation, Usage

# Those that need a person come first.
Status = Literal[
    "waiting",
    "failed",
    "finished",
    "held",
    "paused",
    "working",
    "starting",
    "ready",
    "landed",
    "parked",
    "suspending",
    "suspended",
]


@frozen(kw_only=True)
class TurnView:
    command_id: str
    accepted_ordinal: int
    turn_start_position: int | None = None
    completed_ordinal: int
    completed_at_ms: int
    outcome: Evidence
    usage: Unread[Usage] | None = None
    diagnostic: Diagnostic | None = None


@frozen
class CheckpointView:
    """`left_out` has a phrase for each kind of thing in the checkout that it does not hold."""

    created_at: str
    bytes: int
    sha256: str
    left_out: tuple[str, ...] = ()


@frozen
class BackgroundWork:
    """`known` is null if the agent does not report its tasks, so an empty list proves nothing."""

    known: bool | None
    tasks: Unread[tuple[BackgroundTask, ...]]


@frozen(kw_only=True)
class SessionView:
    """The list of sessions leaves out the fields from `background_work` on.

    `status` is its state in one word. It is `finished` until its last turn's work has been seen.
    """

    id: str
    workspace_id: str
    title: str
    harness_kind: str
    profile_id: str
    target_id: str
    bundle_id: str
    parent_session_id: str | None = None
    # What a session that has a parent is to it, such as `subagent` or `oracle`.
    role: str | None = None
    # The directory that it was started from, unless it was cloned from a URL.
    project_directory: str | None = None
    status: Status
    state: str
    lifecycle: Lifecycle
    chat_phase: ChatPhase
    activity_state: Activity
    is_idle: bool
    has_error: bool
    error: str | None = None
    # It never started, so there is nothing to resume.
    launch_failed: bool = field(default=False, metadata=OMITTED)
    progress: str | None = None
    # The turn that is running, which an interrupt can name.
    turn_id: int | None = None
    queued_prompts: int
    # While prompts are queued, it rises whenever `/queued-prompts` changes.
    queue_version: int = field(default=0, metadata=OMITTED)
    # How many were accepted and did not reach the agent. `/unsent-prompts` has them.
    unsent_prompts: int = field(default=0, metadata=OMITTED)
    conflicts: tuple[MergeConflict, ...] = field(default=(), metadata=OMITTED)
    landed: Landed | None = None
    # What was lost when it went back to a checkpoint, until a second turn has begun since.
    lost_work: str | None = None
    hold: Hold | None = None
    budget: Budget | None = None
    quota_recovery: QuotaRecovery | None = None
    directory: str | None = None
    # What its checkout lacked when it was made, such as a submodule that could not be fetched.
    checkout_notices: list[str] | None = None
    # Why the project's setup command failed in this checkout, with its last lines.
    setup_error: str | None = None
    # The names of the project's `run` commands that are running.
    running_commands: tuple[str, ...] = field(default=(), metadata=OMITTED)
    at: str | None = None
    branch: str | None = None
    base: str | None = None
    no_later_history: bool | None = None
    no_project_memory: bool | None = None
    no_github_events: bool | None = None
    subagents: SubagentPolicy | None = None
    oracle: bool | None = None
    oracle_choice: ModelSelection | None = None
    checkpoint: CheckpointView | None = None
    checkpoint_error: str | None = None
    config_options: Unread[tuple[Setting, ...]]
    background_tasks: Unread[tuple[BackgroundTask, ...]]
    created_at: str
    updated_at: str
    # When a person last sent it a prompt, or else when it was made.
    prompted_at_ms: int
    background_work: BackgroundWork | None = None
    last_turn_outcome: TurnView | None = None
    last_turn_diagnostic: Diagnostic | None = None
    pending_elicitations: Unread[tuple[Elicitation, ...]] = field(default=(), metadata=OMITTED)


@frozen
class SessionQuery:
    workspace_id: str | None = None
    # Whether to include sub-agents.
    all: bool = True
    # Only this many, the newest.
    limit: int | None = field(default=None, validator=validators.not_negative)


@frozen
class SessionChanges:
    """`seen` says that a person has looked at the work so far. An export or an apply does too."""

    title: str | None = field(default=None, validator=validators.title)
    seen: bool = False


@frozen
class SessionList:
    sessions: Unread[tuple[SessionView, ...]]


@frozen
class Created:
    session_id: str
    turn_id: int | None
    notice: str | None = None


@frozen
class WorkspaceView:
    id: str
    name: str
    created_at: str
    last_opened_at: str
    session_count: int


@frozen
class WorkspaceList:
    workspaces: tuple[WorkspaceView, ...]


@frozen
class WorkspaceRequest:
    """Once trimmed, a name has 1 to 64 characters, and no control characters."""

    name: str


@frozen
class WorkspaceReply:
    workspace: WorkspaceView


@frozen
class NoFields:
    pass
