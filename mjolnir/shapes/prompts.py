"""Prompts, waits, messages and answers."""

from typing import Literal

from attrs import field, frozen

from mjolnir.model.helpers import ReportSource
from mjolnir.model.holds import Hold, QuotaRecovery
from mjolnir.model.session import QueuedPrompt, UnsentPrompt
from mjolnir.model.slash_commands import SlashCommand
from mjolnir.model.snapshot import Activity, RelayView, Retry
from mjolnir.model.turns import Diagnostic, WaitOutcome
from mjolnir.protocol import Json
from mjolnir.shapes import validators
from mjolnir.shapes.annotations import OMITTED, Unread
from mjolnir.shapes.attachments import AttachmentRequest, few
from mjolnir.shapes.limits import DEFAULT_WAIT_SECONDS
from mjolnir.shapes.sessions import SessionView
from mjolnir.shapes.worker_reports import Elicitation, Usage


@frozen
class WaitOptions:
    """With `return_on_input`, a pending question ends the wait as `input_required`."""

    timeout_secs: int = field(default=DEFAULT_WAIT_SECONDS, validator=validators.wait_seconds)
    return_on_input: bool = False


@frozen
class WaitRequest(WaitOptions):
    turn_id: int | None = field(default=None, validator=validators.not_negative)


@frozen(kw_only=True)
class WaitReply:
    """`turn_id` is the turn that is reported. After `timeout` it goes on, so wait again."""

    outcome: WaitOutcome
    stop_reason: str | None = None
    message: str | None = None
    final_message: str | None = None
    # Set if `final_message` is a sub-agent's report.
    report_source: ReportSource | None = None
    turn_id: int | None = None
    requested_turn_id: int | None = None
    turn_number: int | None = None
    elapsed_ms: int | None = None
    tool_calls: int | None = None
    usage: Unread[Usage] | None = None
    diagnostic: Diagnostic | None = None
    pending_elicitations: Unread[tuple[Elicitation, ...]] = field(default=(), metadata=OMITTED)
    capacity_retry: Retry | None = None
    # The same, under the name that some clients read.
    server_retry: Retry | None = None
    # The reply is read before its turn is reported, so a wait never ends in the middle of that.
    retry_assessment_pending: bool = False
    quota_recovery: QuotaRecovery | None = None
    hold: Hold | None = None
    # As on the session. It is also the `message` of an outcome that has no other.
    lost_work: str | None = None
    next: Activity | None = None
    relay: RelayView | None = None
    session: SessionView


@frozen
class PromptRequest:
    """Repeating a `command_id` gives the first turn again. `queue` never joins a running turn.

    The timeout of `wait` includes the time that the prompt takes to be accepted.
    """

    text: str = field(validator=validators.prompt_text)
    command_id: str | None = field(default=None, validator=validators.command_id)
    queue: bool = False
    wait: WaitOptions | None = None
    attachments: tuple[AttachmentRequest, ...] | None = field(default=None, validator=few)


@frozen
class CommandRequest:
    command_id: str | None = field(default=None, validator=validators.command_id)


@frozen
class Accepted:
    turn_id: int


@frozen
class InterruptRequest:
    """With `turn_id`, no other turn is cancelled, so the request is safe to repeat."""

    turn_id: int | None = field(default=None, validator=validators.not_negative)


@frozen
class QueueList:
    prompts: tuple[QueuedPrompt, ...]


@frozen
class PromptEdit:
    text: str = field(validator=validators.prompt_text)


@frozen
class UnsentList:
    prompts: tuple[UnsentPrompt, ...]


@frozen
class UnsentChoice:
    id: str


@frozen
class Answer:
    """`content` goes with `accept`, and maps each field's `id` to its value."""

    action: Literal["accept", "decline", "cancel"]
    content: Json | None = None


@frozen
class ApprovalList:
    """Each rule is in the words of the session's kind of agent."""

    rules: tuple[str, ...]


@frozen
class ApprovalChoice:
    rule: str


@frozen
class SlashCommandList:
    commands: tuple[SlashCommand, ...]


@frozen
class MessageRequest:
    """Repeating a `request_id` sends nothing new."""

    text: str = field(validator=validators.prompt_text)
    request_id: str | None = field(default=None, validator=validators.command_id)
    sender_session_id: str | None = None
    attachments: tuple[AttachmentRequest, ...] | None = field(default=None, validator=few)


@frozen
class MessageReply:
    session_id: str
    via: Literal["turn", "mailbox"]
    turn_id: int | None = None


@frozen
class EventRequest:
    """With `wake`, an idle agent is given a turn for it."""

    text: str = field(validator=validators.prompt_text)
    key: str | None = field(default=None, validator=validators.command_id)
    wake: bool = False


@frozen
class EventReply:
    session_id: str
    key: str


@frozen
class StopTaskRequest:
    background_task_id: str
