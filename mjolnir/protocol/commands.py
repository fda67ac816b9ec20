"""The commands that a worker accepts, told apart by `kind`.

The worker imports these types only for mypy, so they cost it nothing.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypedDict, Union

from mjolnir.protocol import Json

if TYPE_CHECKING:
    from typing import NotRequired

# Who wrote a prompt that is not the user's.
Origin = Literal[
    "retry",  # The last turn again, after a transient failure.
    "continuation",  # The last reply left the work unfinished.
    "mailbox",  # All pending mail, for an idle agent.
    "agent",  # A turn that the agent began by itself. The text is its description.
]


class AttachmentFields(TypedDict):
    """A file that the daemon has put in the worker's directory. No journal holds its bytes."""

    id: str
    name: str
    media_type: str
    bytes: int


class Content(TypedDict):
    """What an agent is to be told."""

    text: str
    attachments: NotRequired[list[AttachmentFields]]


class _Command(TypedDict, total=False):
    command_id: str  # Added before it is submitted. It makes a repeat harmless.


class PromptCommand(_Command, Content):
    """A prompt, which ends with `turn_ended`.

    One that arrives during a turn is steered into it, unless it has `queue`, is a slash command,
    or has something to wait for.
    """

    kind: Literal["prompt"]
    queue: NotRequired[bool]
    routine: NotRequired[bool]  # It is the daemon's, and is no sign that the user is there.
    purpose: NotRequired[str]
    # Only the worker sets these. The last two are for a retry.
    origin: NotRequired[Origin]
    attempt: NotRequired[int]  # From 1.
    not_before_ms: NotRequired[int]


class ClearCommand(_Command):
    """A new conversation, queued like a prompt. If it fails, the old conversation goes on."""

    kind: Literal["clear"]


class InterruptCommand(_Command):
    """A cancellation of the running turn or the armed retry, if any. The queue goes on."""

    kind: Literal["interrupt"]
    target: NotRequired[str]  # Cancel only the prompt with this command id, running or queued.
    spent_budget: NotRequired[str]  # Which budget is the cause.


class ClearQueueCommand(_Command):
    """A cancellation of all that is queued, an armed retry included. Mail stays."""

    kind: Literal["clear_queue"]


class WithdrawCommand(_Command):
    """A cancellation of one queued command. Refused once that has left the queue."""

    kind: Literal["withdraw"]
    target: str


class EditPromptCommand(_Command):
    """New text for a queued prompt, which keeps its id and place. Refused once it has left."""

    kind: Literal["edit_prompt"]
    target: str
    text: str


class BarrierCommand(_Command):
    """A pause in dispatch, until it is released or the link is lost."""

    kind: Literal["barrier"]
    purpose: str


class HoldCommand(_Command):
    """A pause in dispatch, until it is released."""

    kind: Literal["hold"]
    purpose: str
    park: NotRequired[bool]  # Keep the agent stopped too.


class LimitCommand(_Command):
    """A hold for quota, a budget or a login, which no lifecycle operation waits for or releases."""

    kind: Literal["limit"]
    purpose: str
    hold: NotRequired[Json]  # Why, as the API shows it.


class LimitAfterTurnsCommand(_Command):
    """An order that, until released, makes each turn's end leave the limit `UNREVIEWED`."""

    kind: Literal["meter"]  # The name that journals have stored.
    purpose: str  # budget, or quota, for which only a turn that had news of it counts.


class ReleaseCommand(_Command):
    """The end of one of the four commands above, or of a `run`. Harmless if that has ended."""

    kind: Literal["release"]
    target: str


class ShellScriptCommand(_Command):
    """A script that runs at once, whatever is held, and never twice. Prompts wait for it.

    Its output is `text` of role terminal, with the command's id as message_id. It fails as
    nonzero_exit, signaled, timed_out, command_failed, runtime_stopped or worker_restarted.
    """

    kind: Literal["shell"]
    script: str
    purpose: NotRequired[str]
    allow_links: NotRequired[bool]  # On a bare target, hide the daemon as `allowing_links` does.


class RunCommand(_Command):
    """A script that nothing waits for, such as a server. It runs until it ends or is released."""

    kind: Literal["run"]
    script: str
    purpose: str  # Its name, by which the request `run_output` gives the end of its output.


class BriefCommand(_Command, Content):
    """Text that goes, unseen, before the next prompt that is not a slash command.

    The shell harness would run it, so there it waits for another kind of agent.
    """

    kind: Literal["brief"]


class SetConfigCommand(_Command):
    """A setting, applied once the agent is ready, whatever is held or running.

    Prompts wait for it. It is `rejected` by the agent or while parked, and `failed` as timed_out.
    """

    kind: Literal["set_config"]
    key: str
    value: str


class MailCommand(_Command, Content):
    """A message, steered in after a tool call or put before the next prompt's text."""

    kind: Literal["mail"]
    wake: NotRequired[bool]  # For an idle agent it becomes a prompt of its own.


class StopTaskCommand(_Command):
    """A stop for a background task. Refused unless `tasks` lists it with can_stop."""

    kind: Literal["stop_task"]
    task_id: str


class RecordFilesCommand(_Command):
    """A snapshot of the checkout as it is now, whatever is held."""

    kind: Literal["record_files"]


class ForkPoint(TypedDict):
    native_ids: list[str]  # The conversations that may hold the message, best first.
    message_id: str


class RewindCommand(_Command):
    """Another conversation for the agent's next start. Without `native_id` it is a new one."""

    kind: Literal["rewind"]
    native_id: NotRequired[str]
    fork_at: NotRequired[ForkPoint]  # Copy it up to here, rather than go on with it.
    # Only the daemon reads these.
    text: str
    point: Json
    undo: NotRequired[Json]


Command = Union[
    PromptCommand,
    ClearCommand,
    InterruptCommand,
    ClearQueueCommand,
    WithdrawCommand,
    EditPromptCommand,
    BarrierCommand,
    HoldCommand,
    LimitCommand,
    LimitAfterTurnsCommand,
    ReleaseCommand,
    ShellScriptCommand,
    RunCommand,
    BriefCommand,
    SetConfigCommand,
    MailCommand,
    StopTaskCommand,
    RecordFilesCommand,
    RewindCommand,
]
