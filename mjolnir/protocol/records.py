"""The records of a session's journal, told apart by `type`.

The worker imports these types only for mypy, so they cost it nothing.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypedDict, Union

from mjolnir.protocol import Json
from mjolnir.protocol.commands import Command, Content
from mjolnir.protocol.history import ChangedFiles, FilesSnapshot
from mjolnir.protocol.outcomes import CommandOutcome, EvidenceFields, OutcomeFields

if TYPE_CHECKING:
    from typing import NotRequired

    from mjolnir.protocol.repeated_output import Repeat

TextRole = Literal["agent", "thought", "terminal"]


class _Record(TypedDict, total=False):
    # The journal adds both.
    n: int  # The ordinal.
    at: int  # Milliseconds since 1970.


class TurnDetails(TypedDict, total=False):
    evidence: EvidenceFields
    usage: Json
    diagnostic: Json
    retried_as: str
    quota_recovery: Json


class TurnEnding(TurnDetails):
    outcome: OutcomeFields


class WorkerStarted(_Record):
    type: Literal["worker_started"]
    epoch: int
    pid: int
    build: str


class AgentStarting(_Record):
    type: Literal["agent_starting"]


class AgentReady(_Record):
    type: Literal["agent_ready"]
    pid: int
    native_id: str
    resumed: bool
    tasks_known: bool | None  # True if it reports its tasks.


class AgentStopped(_Record):
    type: Literal["agent_stopped"]
    reason: str
    message: str
    failed: bool  # It could not be started at all.


class Accepted(_Record):
    type: Literal["accepted"]
    command: Command
    digest: str


class TurnStarted(_Record):
    """A prompt's dispatch. It is on disk before the prompt is written to the agent."""

    type: Literal["turn_started"]
    command_id: str
    instructed: NotRequired[bool]  # The launch's instructions go with it.


class TurnEnded(_Record, TurnEnding):
    """A prompt's end. A retry or a continuation is accepted just before it.

    The prompts that were steered into the turn end just after it, alike but without usage.
    """

    type: Literal["turn_ended"]
    command_id: str
    steered_into: NotRequired[str]


class SteeringOffered(_Record):
    """An offer of a prompt or mail to the running turn, on disk before it is made.

    If the agent never says what became of it, it ends unsuccessfully, and is not sent again.
    """

    type: Literal["steering"]
    command_id: str


class Steered(_Record):
    """A prompt that the running turn took. Mail just ends instead."""

    type: Literal["steered"]
    command_id: str
    into: str


class Unsteered(_Record):
    """An offer that the agent did not take, so the command waits where it was."""

    type: Literal["unsteered"]
    command_id: str


class CommandEnded(_Record):
    type: Literal["command_ended"]
    command_id: str
    outcome: CommandOutcome
    reason: NotRequired[str | None]
    message: NotRequired[str | None]


class TextChunk(_Record):
    """Part of a message. Consecutive chunks are merged."""

    type: Literal["text"]
    role: TextRole
    text: str
    message_id: NotRequired[str | None]


class AgentImage(_Record):
    """An image in the message that the last record was part of."""

    type: Literal["image"]
    data: str  # Base64.


class ToolUpdate(_Record):
    type: Literal["tool"]
    tool_call_id: str
    fields: Json  # What an ACP tool call or its update sets, under ACP's names.
    repeats: NotRequired[list[Repeat]]  # What is left out of them.


class PlanUpdate(_Record):
    type: Literal["plan"]
    entries: list[Json]  # As in ACP.


class TranscriptNotice(_Record, Content):
    """Text for the transcript, from Mjolnir or the adapter rather than the model."""

    type: Literal["notice"]


class OptionsOffered(_Record):
    type: Literal["options"]
    options: list[Json]  # {key, label, current, choices: [{value, name, description?}]}


class CommandsOffered(_Record):
    """All of the agent's slash commands. They are too many to be part of the state."""

    type: Literal["commands"]
    commands: list[Json]  # {name, description, input?: {hint}}


class SettingApplied(_Record):
    """A `set_config` that was applied, and is again at each start and clear."""

    type: Literal["setting"]
    key: str
    value: str


class Cleared(_Record):
    type: Literal["cleared"]
    native_id: str  # Of the new conversation.


class TasksListed(_Record):
    """All the background tasks.

    One that has ended stays, without can_stop, until it is clear whether the agent reacts to it.
    """

    type: Literal["tasks"]
    tasks: list[Json]  # {id, command, started_at_ms, can_stop}


class ContextUsed(_Record):
    type: Literal["context"]
    used: int
    size: int
    cost: NotRequired[Json | None]  # {amount, currency}
    quota: NotRequired[list[Json] | None]  # {used_percent, window_minutes, resets_at}


class Spent(_Record):
    type: Literal["spent"]
    models: Json  # Each model's five counts of tokens, for the running turn so far.


class FilesRecorded(_Record):
    """A snapshot of the checkout. Without `files` nothing has changed, and with null it failed."""

    type: Literal["files_recorded"]
    turn: int | None  # The position of the turn that it follows, if that had none yet.
    files: NotRequired[FilesSnapshot | None]
    changed: NotRequired[ChangedFiles | None]  # By that turn.


class Asked(_Record):
    type: Literal["asked"]
    request: Json  # An elicitation as the API shows it.


class _AnsweredExtras(_Record, total=False):
    answer: str  # What was accepted, in words. It never holds a secret field's value.


class Answered(_AnsweredExtras):
    type: Literal["answered"]
    elicitation_id: str
    action: object  # accept, decline, cancel or cleared


Record = Union[
    WorkerStarted,
    AgentStarting,
    AgentReady,
    AgentStopped,
    Accepted,
    TurnStarted,
    TurnEnded,
    SteeringOffered,
    Steered,
    Unsteered,
    CommandEnded,
    TextChunk,
    AgentImage,
    ToolUpdate,
    PlanUpdate,
    TranscriptNotice,
    OptionsOffered,
    CommandsOffered,
    SettingApplied,
    Cleared,
    TasksListed,
    ContextUsed,
    Spent,
    FilesRecorded,
    Asked,
    Answered,
]
