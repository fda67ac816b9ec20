"""When an idle session is checkpointed, suspended or restarted. Pure."""

from typing import Literal, NamedTuple

from mjolnir.model.snapshot import Snapshot
from mjolnir.protocol.state import LIFECYCLE_HOLD

# A prompt that follows at once should not have to wait behind a checkpoint.
_SETTLE_MS = 5_000
_CHECKPOINT_INTERVAL_MS = 10 * 60_000
_LONGEST_RETRY_MS = 2 * 3600_000


class IdleAction(NamedTuple):
    due_ms: int
    kind: Literal["checkpoint", "suspend", "replace_worker", "replace_container", "rescue"]


def next_idle_action(
    session: Snapshot, suspend_after_ms: int | None, is_outdated: bool, helpers_work: bool
) -> IdleAction | None:
    conversation, checkpoint = session.conversation, session.record.checkpoint
    if session.record.phase.is_live and session.relay and session.relay.state == "target_missing":
        return None if session.record.helper else IdleAction(0, "rescue")
    held = (each.purpose == LIFECYCLE_HOLD for each in conversation.state.commands.values())
    if session.takes_prompts and any(held):
        # Its agent has lost the conversation. A restart hands that over, and opens the gate.
        return IdleAction(0, "replace_worker")
    if not session.takes_prompts or session.conversation.state.turn or conversation.state.queue:
        return None
    if session.record.helper or helpers_work:
        return None
    actions = []
    active_ms = conversation.last_activity_at_ms or 0
    if session.has_unsaved_turns and not session.checkpoint_obstacle:
        stale_ms = checkpoint.created_at_ms + _CHECKPOINT_INTERVAL_MS if checkpoint else 0
        actions.append(IdleAction(max(active_ms + _SETTLE_MS, stale_ms), "checkpoint"))
    if session.is_idle and not (session.pending_elicitations or session.is_in_terminal):
        stays = session.record.start.no_later_history or session.quota_recovery
        if suspend_after_ms is not None and not stays:
            actions.append(IdleAction(active_ms + suspend_after_ms, "suspend"))
        if is_outdated:
            actions.append(IdleAction(active_ms + _SETTLE_MS, "replace_worker"))
        if session.waiting_upgrade:
            actions.append(IdleAction(0, "replace_container"))
    return min(actions, default=None)


def retry_delay_ms(failures: int) -> int:
    return min(_CHECKPOINT_INTERVAL_MS << min(failures - 1, 8), _LONGEST_RETRY_MS)
