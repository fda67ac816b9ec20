"""The frames of `/events`. A durable one is sent as it was stored, unread."""

from typing import Literal

from attrs import frozen

from mjolnir.model.events import EventType
from mjolnir.model.holds import Hold, QuotaRecovery
from mjolnir.model.snapshot import Activity
from mjolnir.model.turns import Diagnostic, Outcome
from mjolnir.protocol.commands import Origin
from mjolnir.protocol.outcomes import CommandOutcome
from mjolnir.shapes.worker_reports import Elicitation, Usage

FrameType = Literal[EventType, "activity_changed"]


@frozen
class StartedTurn:
    """`accepted_ordinal` is the `turn_id`. `origin` is absent from the user's own prompts."""

    command_id: str
    accepted_ordinal: int
    turn_start_position: int
    started_at_ms: int
    origin: Origin | None = None
    steered_into: str | None = None


@frozen
class EndedTurn:
    """A prompt that never reached the agent has no start. `retried_as` is its retry's `turn_id`."""

    command_id: str
    accepted_ordinal: int
    completed_ordinal: int
    completed_at_ms: int
    outcome: Outcome
    number: int | None = None
    turn_start_position: int | None = None
    started_at_ms: int | None = None
    usage: Usage | None = None
    diagnostic: Diagnostic | None = None
    steered_into: str | None = None
    retried_as: int | None = None
    quota_recovery: QuotaRecovery | None = None


@frozen
class TurnStarted:
    turn: StartedTurn


@frozen
class TurnEnded:
    turn: EndedTurn


@frozen
class CommandEnded:
    """The end of something other than a turn. One that did not succeed has a `reason`."""

    owner: Literal["worker", "daemon"]
    command_id: str
    command_kind: str
    outcome: CommandOutcome
    reason: str | None = None
    message: str | None = None
    related_command_ids: tuple[str, ...] | None = None


@frozen
class SessionFault:
    reason: str
    message: str
    command_id: str | None


@frozen
class InputRequired:
    """Without `request`, the question is in the agent's reply: answer it with a prompt."""

    turn_id: int | None
    request: Elicitation | None = None


@frozen
class InputResolved:
    elicitation_id: str
    turn_id: int | None
    action: Literal["accept", "decline", "cancel", "cleared"]


@frozen
class Held:
    """No prompt is sent until a `command_ended` with this `command_id`."""

    command_id: str
    hold: Hold


@frozen
class ActivityDetails:
    kind: Literal["turn", "step", "background", "idle", "lifecycle"]
    turn_started_at_ms: int | None = None
    step_started_at_ms: int | None = None
    background_started_at_ms: int | None = None
    idle_since_ms: int | None = None
    last_activity_at_ms: int | None = None
    label: str | None = None


@frozen
class ActivityView:
    state: Activity
    details: ActivityDetails | None
    is_idle: bool
    waiting_for_input: bool
    capacity_retry: bool


@frozen
class ActivityChanged:
    activity: ActivityView


@frozen
class Event:
    """`data` has the shape that `type` names: `TurnEnded` for `turn_ended`, and so on."""

    seq: int
    session_id: str
    recorded_at_ms: int
    type: FrameType
    data: (
        TurnStarted
        | TurnEnded
        | CommandEnded
        | SessionFault
        | InputRequired
        | InputResolved
        | Held
        | ActivityChanged
    )


@frozen
class EventsQuery:
    session_id: str | None = None
    workspace_id: str | None = None
    after_seq: int | None = None
