"""Suspending, resuming, moving, destroying and recovering a session."""

from typing import Literal

from attrs import field, frozen

from mjolnir.shapes import validators
from mjolnir.shapes.attachments import AttachmentRequest, few
from mjolnir.shapes.creation import ChoiceRequest, SubagentsRequest

Queue = Literal["start", "discard"]


@frozen
class SuspendRequest:
    """`exclude` has paths or globs of ignored files to leave out of the recovery copy."""

    acknowledge_unpublished_work: bool = False
    exclude: tuple[str, ...] = ()
    # Older clients send this.
    acknowledge_active_subagents: bool = False


@frozen
class Suspending:
    session_id: str
    stopped_subagents: int
    subagents_not_handed_back: int
    warning: str | None = None
    # Servers, and programs in the terminal, that end with it. The warning names them too.
    still_running: tuple[str, ...] | None = None


@frozen
class ResumeRequest:
    profile_id: str | None = None
    target_id: str | None = None
    workspace_id: str | None = None
    queue: Queue = "start"
    clear_resources: bool = False


@frozen
class Resuming:
    session_id: str
    workspace_id: str
    profile_id: str
    target_id: str
    notice: str | None = None


@frozen
class ForkRequest:
    profile_id: str | None = None
    target_id: str | None = None
    workspace_id: str | None = None
    title: str | None = field(default=None, validator=validators.title)
    prompt: str | None = field(default=None, validator=validators.prompt_text)
    attachments: tuple[AttachmentRequest, ...] | None = field(default=None, validator=few)
    # Copy the session as it was just before this turn.
    before_turn_id: int | None = field(default=None, validator=validators.not_negative)
    # Repeating the request with the same id gives the same session again.
    command_id: str | None = field(default=None, validator=validators.command_id)


@frozen
class DestroyRequest:
    # It concerns linked worktrees. Every checkout here is a clone, with no branch in its source.
    delete_branch: bool = False
    # End it even if its target cannot be reached, and leave there whatever cannot be removed.
    abandon: bool = False


@frozen
class Losses:
    """Each of `losses` is a sentence. A session that `is_out_of_reach` needs `abandon`."""

    losses: tuple[str, ...]
    is_out_of_reach: bool = False


@frozen
class NativeCommand:
    """`shell_command` is the others together. A profile's variables may be secret: only names."""

    directory: str
    environment: dict[str, str]
    command: tuple[str, ...]
    shell_command: str
    profile_variables: tuple[str, ...]


@frozen
class MoveRequest:
    profile_id: str | None = None
    target_id: str | None = None
    queue: Queue | None = None
    allow_large_transfer: bool = False
    # Paths or globs of ignored files to leave out of the recovery copy.
    exclude: tuple[str, ...] = ()
    # Forget the size and the mounts that the session was created with.
    clear_resources: bool = False
    subagents: SubagentsRequest | None = None
    oracle: bool | None = None
    oracle_choice: ChoiceRequest | None = None


@frozen
class MovePreview:
    session_id: str
    profile_id: str
    target_id: str
    keeps_checkout: bool
    hands_off: bool
    interrupts_turn: bool
    queued_prompts: int


@frozen
class RetainedSource:
    id: str
    target_id: str
    directory: str


@frozen
class RetainedSources:
    sources: tuple[RetainedSource, ...]


@frozen
class OrphanedWorkerView:
    session_id: str
    reason: Literal["no_record", "superseded"]
    running: bool | None
    title: str | None = None
    target_id: str | None = None


@frozen
class OrphanedWorkerList:
    workers: tuple[OrphanedWorkerView, ...]
    # By target: why its host could not be searched.
    unsearched: dict[str, str]


@frozen
class Confirmation:
    confirm: str
