"""A session at one moment: its record, its conversation and its activity. Pure."""

from collections.abc import Sequence
from typing import Literal

from attrs import frozen

from mjolnir.harnesses import HARNESSES
from mjolnir.model.conversation import Conversation
from mjolnir.model.holds import Hold, QuotaRecovery
from mjolnir.model.landing import Landed, MergeConflict
from mjolnir.model.session import Environment, Phase, SessionRecord, UnsentPrompt, Upgrade
from mjolnir.protocol import Json
from mjolnir.protocol.state import TERMINAL_HOLD

RelayState = Literal[
    "connected", "disconnected", "unreachable", "target_missing", "projection_integrity"
]
Lifecycle = Literal["live", "starting", "suspending", "suspended", "failed"]
ChatPhase = Literal["idle", "running", "closing", "closed"]


@frozen
class RelayView:
    """What the daemon can see of a session's worker."""

    state: RelayState
    detail: str | None = None


@frozen
class Retry:
    attempt: int
    retry_at_ms: int


@frozen
class Activity:
    state: Literal["idle", "turn", "tool", "background", "retry", "unknown", "closing", "closed"]
    since_ms: int | None = None
    started_at_ms: int | None = None
    last_activity_at_ms: int | None = None
    tool_call_id: str | None = None
    last_known: "Activity | None" = None

    @property
    def chat_phase(self) -> ChatPhase:
        match self.state:
            case "turn" | "tool":
                return "running"
            case "closing" | "closed":
                return self.state
        return self.last_known.chat_phase if self.last_known else "idle"


@frozen
class Snapshot:
    record: SessionRecord
    conversation: Conversation
    environment: Environment | None
    # How many prompts the store keeps as unsent.
    kept_prompts: int = 0
    # These are never stored.
    relay: RelayView | None = None
    progress: str | None = None
    checkpoint_error: str | None = None
    conflicts: tuple[MergeConflict, ...] = ()
    # Calls to the daemon's tools that are being carried out.
    open_calls: int = 0
    # Set if the store's rows for it cannot be read. It can then only be looked at or destroyed.
    damage: str | None = None

    @property
    def is_at_rest(self) -> bool:
        """Whether nothing will happen to it until somebody asks, so that it can leave memory."""
        # A helper's failed launch has yet to be reported to its parent.
        never_ran = self.record.phase is Phase.LAUNCH_FAILED and self.record.parent_id is None
        return self.environment is None and (never_ran or self.record.phase is Phase.SUSPENDED)

    @property
    def unsent_first_prompt(self) -> UnsentPrompt | None:
        record = self.record
        if record.first_prompt is None or record.phase.is_starting:
            return None
        setup_error = self.conversation.setup_error
        why = record.error or (setup_error and f"setup failed: {setup_error}")
        return record.first_prompt_as_unsent(
            f"The session did not start: {why or 'it was put away first'}"
        )

    @property
    def unsent_prompts(self) -> int:
        return self.kept_prompts + (self.unsent_first_prompt is not None)

    @property
    def lost_work(self) -> str | None:
        """It is told through the first turn after the loss, so that whoever sent that hears too."""
        loss = self.record.lost_work
        is_news = loss is not None and self.conversation.turn_count <= loss.turn_count + 1
        return loss.message if loss and is_news else None

    @property
    def fault(self) -> str | None:
        """What keeps it from going on, and will not pass by itself."""
        if self.record.phase is Phase.FAILED:
            return self.damage or self.record.error
        is_refused = self.relay and self.relay.state == "projection_integrity"
        return self.relay_detail if is_refused else None

    @property
    def lifecycle(self) -> Lifecycle:
        phase = self.record.phase
        if phase.is_live:
            return "live"
        if phase.is_starting:
            return "starting"
        if phase.is_closing:
            return "suspending"
        return "failed" if phase in (Phase.FAILED, Phase.LAUNCH_FAILED) else "suspended"

    @property
    def is_attached(self) -> bool:
        return self.relay is not None and self.relay.state == "connected"

    @property
    def relay_detail(self) -> str | None:
        return self.relay.detail if self.relay else None

    @property
    def takes_prompts(self) -> bool:
        return self.record.phase.is_live and self.is_attached

    @property
    def is_idle(self) -> bool:
        state = self.conversation.state
        is_waking = state.is_waking and self.record.harness_kind != "shell"
        return self.activity.state == "idle" and not (state.queue or is_waking)

    @property
    def owes_report(self) -> bool:
        helper, report = self.record.helper, self.record.report
        if helper is None or not helper.reports or (report and report.is_final):
            return False
        return report is None or self.conversation.last_asked > report.ordinal

    @property
    def is_working(self) -> bool:
        """Whether its agent is running a turn, or may be about to."""
        phase, state = self.record.phase, self.conversation.state
        return phase.is_starting or (phase.is_live and bool(state.turn or state.queue))

    @property
    def is_engaged(self) -> bool:
        """Whether a helper may still be changing its parent's checkout."""
        is_in_doubt = self.owes_report or not self.is_attached
        return self.is_working or (self.record.phase.is_live and is_in_doubt)

    @property
    def waiting_upgrade(self) -> Upgrade | None:
        """One that was asked of an earlier container no longer stands."""
        upgrade = self.record.upgrade
        return upgrade if upgrade and upgrade.environment_id == self.record.environment_id else None

    @property
    def has_unsaved_turns(self) -> bool:
        checkpoint, last = self.record.checkpoint, self.conversation.last_turn
        is_newer = last and (checkpoint is None or last.completed_ordinal > checkpoint.frontier)
        rewind = self.conversation.last_rewind
        is_rewound = rewind and checkpoint and rewind.position > checkpoint.frontier
        return bool(is_newer or is_rewound or self.conversation.state.turn)

    @property
    def landed(self) -> Landed | None:
        """Its landing, unless it has had a turn or a rewind since."""
        landed, conversation = self.record.landed, self.conversation
        last, rewind = conversation.last_turn, conversation.last_rewind
        latest = max(last.completed_ordinal if last else 0, rewind.position if rewind else 0)
        return (
            landed if landed and latest <= landed.ordinal and not conversation.state.turn else None
        )

    @property
    def has_unseen_work(self) -> bool:
        """Whether its last turn finished, and nobody has looked since. A parent sees a helper's."""
        last = self.conversation.standing_turn
        is_new = last and last.completed_ordinal > self.record.seen_ordinal
        return bool(last and is_new and last.outcome.succeeded and self.record.parent_id is None)

    @property
    def tasks(self) -> Sequence[Json]:
        has_agent = self.environment is not None and self.record.phase is not Phase.PARKED
        return self.conversation.state.tasks if has_agent else ()

    @property
    def retry(self) -> Retry | None:
        """The retry that is armed or running."""
        commands = self.conversation.state.commands.values() if self.record.phase.is_live else ()
        retries = (each for each in commands if each.origin == "retry")
        return next((Retry(each.attempt or 1, each.not_before_ms or 0) for each in retries), None)

    @property
    def hold(self) -> Hold | None:
        conversation = self.conversation
        stands = self.record.phase.is_live and conversation.hold_id in conversation.state.commands
        return conversation.hold if stands else None

    @property
    def is_in_terminal(self) -> bool:
        """Whether its agent is kept stopped, so that a person can go on with its conversation."""
        commands = self.conversation.state.commands.values() if self.record.phase.is_live else ()
        return any(each.purpose == TERMINAL_HOLD for each in commands)

    @property
    def running_commands(self) -> dict[str, str]:
        """The project's `run` commands that are running: each one's name, and its command id."""
        commands = (
            self.conversation.state.commands if self.lifecycle in ("live", "starting") else {}
        )
        return {each.purpose or "": key for key, each in commands.items() if each.kind == "run"}

    @property
    def stalled_by(self) -> Hold | None:
        """The hold, if that is all that keeps a prompt from being sent."""
        state = self.conversation.state
        return self.hold if self.hold and state.turn is None and state.queue else None

    @property
    def quota_recovery(self) -> QuotaRecovery | None:
        """One that is still to come."""
        return self.conversation.quota_recovery if self.record.phase.is_live else None

    @property
    def busy_with(self) -> str | None:
        """What may be changing the checkout."""
        if self.tasks and self.conversation.turn_id is None:
            return "a background task is still running"
        return self._running_turn

    @property
    def checkpoint_obstacle(self) -> str | None:
        """A server that an agent has left running must not keep its work from being saved."""
        return self._running_turn

    @property
    def bundle_obstacle(self) -> str | None:
        """For some agents, a bundle waits until they say that nothing runs in the background."""
        if not (self.environment and HARNESSES[self.record.harness_kind].bundles_only_when_still):
            return None
        if self.conversation.state.tasks_known is not True:
            return self.busy_with or "the agent has not said whether it has background tasks"
        return self.busy_with

    @property
    def _running_turn(self) -> str | None:
        turn_id = self.conversation.turn_id
        return None if turn_id is None else f"turn {turn_id} is still running"

    @property
    def error(self) -> str | None:
        agent_error = self.conversation.state.agent_error if self.record.phase.is_live else None
        return self.record.error or agent_error

    @property
    def pending_elicitations(self) -> tuple[Json, ...]:
        if not self.record.phase.is_live:
            return ()
        return tuple(self.conversation.state.elicitations.values())

    @property
    def activity(self) -> Activity:
        phase = self.record.phase
        if phase.is_closing:
            return Activity("closing")
        if not (phase.is_live or phase.is_starting):
            return Activity("closed")
        if self.takes_prompts and self.conversation.state.agent != "starting":
            return self._reported_activity(self.conversation.last_activity_at_ms)
        since_ms = self.updated_at_ms
        return Activity("unknown", since_ms, last_known=self._reported_activity(None))

    @property
    def updated_at_ms(self) -> int:
        return max(self.record.updated_at_ms, self.conversation.updated_at_ms)

    @property
    def is_gone(self) -> bool:
        return self.record.phase is Phase.DESTROYED

    def _reported_activity(self, last_activity_at_ms: int | None) -> Activity:
        conversation = self.conversation
        turn = conversation.state.turn
        if turn is None and self.retry is not None:
            return Activity("retry")
        if turn is None and self.tasks:
            return Activity("background", None, min(each["started_at_ms"] for each in self.tasks))
        if turn is None:
            last = conversation.last_turn
            return Activity("idle", last.completed_at_ms if last else self.record.created_at_ms)
        for call_id, tool in reversed(conversation.running_tools.items()):
            if tool.ordinal > turn.position:
                return Activity("tool", None, tool.started_at_ms, last_activity_at_ms, call_id)
        return Activity("turn", None, turn.started_at_ms, last_activity_at_ms)
