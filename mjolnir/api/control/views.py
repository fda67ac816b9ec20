"""A session as the API shows it."""

from datetime import UTC, datetime

from attrs import frozen

from mjolnir.api.control.shapes import ElicitationJson, SettingJson, TaskJson, UsageJson
from mjolnir.model.holds import Budget, Hold, QuotaRecovery
from mjolnir.model.options import ModelSelection, SubagentPolicy
from mjolnir.model.session import Checkpoint, Phase
from mjolnir.model.snapshot import Activity, ChatPhase, Lifecycle, Snapshot
from mjolnir.model.turns import Diagnostic, Evidence, Turn

_STATES = {
    Phase.CREATING: "Provisioning",
    Phase.RESUMING: "Provisioning",
    Phase.MOVING: "Provisioning",
    Phase.RESTARTING: "Provisioning",
    Phase.RUNNING: "Running",
    Phase.SUSPENDING: "Closing",
    Phase.SUSPENDED: "Stopped",
    Phase.PARKING: "Closing",
    Phase.PARKED: "Parked",
    Phase.DESTROYING: "Destroying",
    Phase.DESTROYED: "Destroyed",
    Phase.LAUNCH_FAILED: "Error",
    Phase.FAILED: "Error",
}
_AWAITING_UPGRADE = "Waiting to be idle, to upgrade the container"


def timestamp(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds // 1000, UTC).isoformat().replace("+00:00", "Z")


@frozen(kw_only=True)
class TurnView:
    command_id: str
    accepted_ordinal: int
    turn_start_position: int | None = None
    completed_ordinal: int
    completed_at_ms: int
    outcome: Evidence
    usage: UsageJson | None = None
    diagnostic: Diagnostic | None = None

    @classmethod
    def of(cls, turn: Turn) -> "TurnView":
        return cls(
            command_id=turn.command_id,
            accepted_ordinal=turn.accepted_ordinal,
            turn_start_position=turn.turn_start_position,
            completed_ordinal=turn.completed_ordinal,
            completed_at_ms=turn.completed_at_ms,
            outcome=turn.evidence,
            usage=turn.usage,
            diagnostic=turn.diagnostic,
        )


@frozen
class CheckpointView:
    """`left_out` has a phrase for each kind of thing in the checkout that it does not hold."""

    created_at: str
    bytes: int
    sha256: str
    left_out: tuple[str, ...]

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "CheckpointView":
        created_at = timestamp(checkpoint.created_at_ms)
        return cls(created_at, checkpoint.size, checkpoint.sha256, checkpoint.left_out)


@frozen
class BackgroundWork:
    """`known` is null if the agent does not report its tasks, so an empty list proves nothing."""

    known: bool | None
    tasks: tuple[TaskJson, ...]


@frozen(kw_only=True)
class SessionView:
    """The list of sessions leaves out the fields from `background_work` on."""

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
    state: str
    lifecycle: Lifecycle
    chat_phase: ChatPhase
    activity_state: Activity
    is_idle: bool
    has_error: bool
    error: str | None = None
    progress: str | None = None
    queued_prompts: int
    # How many were accepted and did not reach the agent. `/unsent-prompts` has them.
    unsent_prompts: int | None = None
    # What was lost when it went back to a checkpoint, until a second turn has begun since.
    lost_work: str | None = None
    hold: Hold | None = None
    budget: Budget | None = None
    quota_recovery: QuotaRecovery | None = None
    directory: str | None = None
    # What its checkout lacked when it was made, such as a submodule that could not be fetched.
    checkout_notices: list[str] | None = None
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
    config_options: tuple[SettingJson, ...]
    background_tasks: tuple[TaskJson, ...]
    created_at: str
    updated_at: str
    background_work: BackgroundWork | None = None
    last_turn_outcome: TurnView | None = None
    last_turn_diagnostic: Diagnostic | None = None
    pending_elicitations: tuple[ElicitationJson, ...] | None = None

    @classmethod
    def of(cls, session: Snapshot, *, detail: bool = True) -> "SessionView":
        record, state, activity = session.record, session.conversation.state, session.activity
        last_turn = session.conversation.last_turn if detail else None
        checkout = session.environment and session.environment.checkout
        helper, options = record.helper, record.options
        is_cut_off = record.phase.is_live and not session.is_attached
        return cls(
            id=record.id,
            workspace_id=record.workspace_id,
            title=record.title,
            harness_kind=record.harness_kind,
            profile_id=record.profile_id,
            target_id=record.target_id,
            bundle_id=record.bundle_id,
            parent_session_id=record.parent_id,
            role=helper.role if helper else None,
            state="Disconnected" if is_cut_off else _STATES[record.phase],
            lifecycle=session.lifecycle,
            chat_phase=activity.chat_phase,
            activity_state=activity,
            is_idle=session.is_idle,
            has_error=session.error is not None,
            error=session.error,
            progress=_progress(session),
            queued_prompts=len(state.queue),
            unsent_prompts=session.unsent_prompts or None,
            lost_work=session.lost_work,
            hold=session.hold,
            budget=options.budget,
            quota_recovery=session.quota_recovery,
            directory=((helper and helper.directory) or checkout["cwd"]) if checkout else None,
            checkout_notices=(checkout or {}).get("notices") or None,
            at=record.start.at,
            branch=record.start.branch,
            base=record.start.base or record.start.at,
            no_later_history=record.start.no_later_history or None,
            no_project_memory=options.no_project_memory or None,
            no_github_events=options.no_github_events or None,
            subagents=options.subagents,
            oracle=options.oracle or None,
            oracle_choice=options.oracle_choice,
            checkpoint=CheckpointView.of(record.checkpoint) if record.checkpoint else None,
            checkpoint_error=session.checkpoint_error,
            config_options=tuple(state.options),
            background_tasks=tuple(session.tasks),
            created_at=timestamp(record.created_at_ms),
            updated_at=timestamp(session.updated_at_ms),
            background_work=_background_work(session) if detail else None,
            last_turn_outcome=TurnView.of(last_turn) if last_turn else None,
            last_turn_diagnostic=last_turn.diagnostic if last_turn else None,
            pending_elicitations=(session.pending_elicitations or None) if detail else None,
        )


def _progress(session: Snapshot) -> str | None:
    if session.progress:
        return session.progress
    if session.record.phase.is_live and not session.is_attached and session.relay_detail:
        return f"Its worker is out of reach: {session.relay_detail}"
    if session.stalled_by:
        return f"It is {session.stalled_by}"
    return _AWAITING_UPGRADE if session.waiting_upgrade else None


def _background_work(session: Snapshot) -> BackgroundWork | None:
    state = session.conversation.state
    if not session.is_attached:
        return None
    known = state.tasks_known and state.agent == "ready"
    return BackgroundWork(known, tuple(session.tasks))
