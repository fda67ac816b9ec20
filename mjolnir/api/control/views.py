"""Building the `SessionView` that many routes answer with."""

from datetime import UTC, datetime

from mjolnir.fleet.managed_state import status_of
from mjolnir.model.session import Checkpoint, Phase
from mjolnir.model.snapshot import Snapshot
from mjolnir.model.turns import Turn
from mjolnir.shapes.annotations import unread
from mjolnir.shapes.sessions import BackgroundWork, CheckpointView, SessionView, TurnView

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


def turn_view(turn: Turn) -> TurnView:
    return TurnView(
        command_id=turn.command_id,
        accepted_ordinal=turn.accepted_ordinal,
        turn_start_position=turn.turn_start_position,
        completed_ordinal=turn.completed_ordinal,
        completed_at_ms=turn.completed_at_ms,
        outcome=turn.evidence,
        usage=unread(turn.usage),
        diagnostic=turn.diagnostic,
    )


def checkpoint_view(checkpoint: Checkpoint) -> CheckpointView:
    created_at = timestamp(checkpoint.created_at_ms)
    return CheckpointView(created_at, checkpoint.size, checkpoint.sha256, checkpoint.left_out)


def session_view(session: Snapshot, *, detail: bool = True) -> SessionView:
    record, state, activity = session.record, session.conversation.state, session.activity
    last_turn = session.conversation.last_turn if detail else None
    checkout = session.environment and session.environment.checkout
    helper, options = record.helper, record.options
    origin = record.project.origin or ""
    is_cut_off = record.phase.is_live and not session.is_attached
    return SessionView(
        id=record.id,
        workspace_id=record.workspace_id,
        title=record.title,
        harness_kind=record.harness_kind,
        profile_id=record.profile_id,
        target_id=record.target_id,
        bundle_id=record.bundle_id,
        parent_session_id=record.parent_id,
        role=helper.role if helper else None,
        project_directory=origin if origin.startswith("/") else None,
        status=status_of(session),
        state="Disconnected" if is_cut_off else _STATES[record.phase],
        lifecycle=session.lifecycle,
        chat_phase=activity.chat_phase,
        activity_state=activity,
        is_idle=session.is_idle,
        has_error=session.error is not None,
        error=session.error,
        launch_failed=record.phase is Phase.LAUNCH_FAILED,
        progress=_progress(session),
        turn_id=session.conversation.turn_id,
        queued_prompts=len(state.queue),
        queue_version=session.conversation.queue_changed_at if state.queue else 0,
        unsent_prompts=session.unsent_prompts,
        lost_work=session.lost_work,
        conflicts=session.conflicts,
        landed=session.landed,
        hold=session.hold,
        budget=options.budget,
        quota_recovery=session.quota_recovery,
        directory=((helper and helper.directory) or checkout["cwd"]) if checkout else None,
        checkout_notices=(checkout or {}).get("notices") or None,
        setup_error=session.conversation.setup_error if checkout else None,
        running_commands=tuple(session.running_commands),
        at=record.start.at,
        branch=record.start.branch or record.start.new_branch,
        base=record.start.base or record.start.at,
        no_later_history=record.start.no_later_history or None,
        no_project_memory=options.no_project_memory or None,
        no_github_events=options.no_github_events or None,
        subagents=options.subagents,
        oracle=options.oracle or None,
        oracle_choice=options.oracle_choice,
        checkpoint=checkpoint_view(record.checkpoint) if record.checkpoint else None,
        checkpoint_error=session.checkpoint_error,
        config_options=unread(tuple(state.options)),
        background_tasks=unread(tuple(session.tasks)),
        created_at=timestamp(record.created_at_ms),
        updated_at=timestamp(session.updated_at_ms),
        prompted_at_ms=max(record.created_at_ms, session.conversation.prompted_at_ms),
        background_work=_background_work(session) if detail else None,
        last_turn_outcome=turn_view(last_turn) if last_turn else None,
        last_turn_diagnostic=last_turn.diagnostic if last_turn else None,
        pending_elicitations=unread(session.pending_elicitations) if detail else (),
    )


def _progress(session: Snapshot) -> str | None:
    if session.progress and (line := session.conversation.setup_line):
        return f"Running the setup command: {line}"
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
    return BackgroundWork(known, unread(tuple(session.tasks)))
