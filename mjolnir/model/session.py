"""A session's stored record: its project, phase, checkpoint and environment."""

import hashlib
import re
from collections.abc import Container
from enum import StrEnum
from itertools import count

from attrs import Factory, frozen

from mjolnir.model.attachments import Attached, attached_to
from mjolnir.model.errors import Invalid
from mjolnir.model.helpers import Helper, HelperReport
from mjolnir.model.history import Point
from mjolnir.model.landing import Landed
from mjolnir.model.options import SessionOptions
from mjolnir.model.project_commands import Commands, RepositoryCommands
from mjolnir.protocol import Json
from mjolnir.system.worker_directory import HISTORY

MAX_TITLE_LENGTH = 120
_FULL_OBJECT_ID = re.compile(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}")


class Phase(StrEnum):
    """The states of the lifecycle machine. The values are stored."""

    CREATING = "creating"
    LAUNCH_FAILED = "launch-failed"
    RUNNING = "running"
    SUSPENDING = "suspending"
    SUSPENDED = "suspended"
    RESUMING = "resuming"
    MOVING = "moving"
    RESTARTING = "restarting"
    # Only for a helper: its processes have stopped, and a prompt starts them again.
    PARKING = "parking"
    PARKED = "parked"
    FAILED = "failed"
    DESTROYING = "destroying"
    DESTROYED = "destroyed"

    @property
    def is_live(self) -> bool:
        return self is Phase.RUNNING

    @property
    def is_starting(self) -> bool:
        return self in (Phase.CREATING, Phase.RESUMING, Phase.MOVING, Phase.RESTARTING)

    @property
    def is_closing(self) -> bool:
        return self in (Phase.SUSPENDING, Phase.DESTROYING, Phase.PARKING)

    @property
    def can_be_prompted(self) -> bool:
        """Now, or once it has started or woken."""
        return self.is_live or self.is_starting or self in (Phase.PARKING, Phase.PARKED)

    @property
    def description(self) -> str:
        """It completes "this session is"."""
        unusual = {
            Phase.CREATING: "starting",
            Phase.LAUNCH_FAILED: "one that failed to start",
            Phase.FAILED: "in error",
            Phase.DESTROYING: "being destroyed",
        }
        return unusual.get(self, self.value)


@frozen
class StartingPoint:
    """The commit that a session was asked to start at. It never changes."""

    at: str | None = None
    branch: str | None = None
    base: str | None = None
    no_later_history: bool = False
    # Any branch, tag or commit, and a branch to make there. Each may be given alone.
    start_from: str | None = None
    new_branch: str | None = None

    def __attrs_post_init__(self) -> None:
        for name in ("branch", "base", "start_from", "new_branch"):
            if (value := getattr(self, name)) is not None and (not value.strip() or "\0" in value):
                raise Invalid(f"`{name}` is not a name that Git can use")
        if (self.start_from or self.new_branch) and (self.at or self.branch or self.base):
            raise Invalid("`start_from` and `new_branch` replace `at`, `branch` and `base`")
        if self.at is not None and not _FULL_OBJECT_ID.fullmatch(self.at):
            raise Invalid("`at` must be a full commit object ID")
        if self.no_later_history and self.at is None:
            raise Invalid("`no_later_history` requires `at`")
        if self.no_later_history and self.base and not _FULL_OBJECT_ID.fullmatch(self.base):
            raise Invalid("with `no_later_history`, `base` must be a full commit object ID")


@frozen
class Source:
    """A repository to clone."""

    id: str
    source: str
    destination: str
    primary: bool


@frozen
class Project:
    """What a session works on: clones of repositories, or one directory as it is."""

    repositories: tuple[Source, ...] = ()
    subdirectory: str = ""
    in_place: str | None = None
    # A plain directory's clone starts at `base`, where a bundle's only compares against it.
    start_at_base: bool = False
    # Start from the source's uncommitted changes too.
    dirty: bool = False
    # From the user's configuration: ignored files to copy in, and commands that need no trust.
    copy: tuple[str, ...] = ()
    setup: str | None = None
    check: str | None = None
    run: dict[str, str] = Factory(dict)
    # What its primary repository asks for, trusted or not. None until that has been read.
    repository: RepositoryCommands | None = None
    # Set if its paths are on an SSH host, and not on the daemon's machine.
    machine_id: str | None = None
    # The transcript that the session was imported from, whose folder it never reads or writes.
    spared_transcript: str | None = None

    @property
    def origin(self) -> str | None:
        """The directory or URL of its primary repository."""
        return next((each.source for each in self.repositories if each.primary), self.in_place)

    @property
    def own_commands(self) -> Commands:
        return Commands(self.setup, self.check, self.run)

    @property
    def key(self) -> str:
        """Sessions with one key share a store of base objects."""
        sources = sorted(each.source for each in self.repositories) or [str(self.in_place)]
        return hashlib.sha256("\0".join([self.machine_id or "", *sources]).encode()).hexdigest()[
            :24
        ]


@frozen
class Checkpoint:
    """A verified archive, and what is needed to restore it that must not come from it."""

    file: str
    sha256: str
    size: int
    # The last journal record that it covers.
    frontier: int
    created_at_ms: int
    checkout: Json
    harness_kind: str
    native_id: str | None
    settings: dict[str, str]
    # It was taken of another session, which goes on using the checkout and the conversation.
    borrowed: bool = False
    # A phrase for each kind of thing in the checkout that it does not hold.
    left_out: tuple[str, ...] = ()


@frozen
class Resources:
    """What was asked of a container, beyond what its target gives."""

    cpus: float | None = None
    memory_bytes: int | None = None
    # Each is a directory of the host, and where it appears.
    mounts: tuple[tuple[str, str], ...] = ()


@frozen
class Upgrade:
    """A request to replace one environment's container. None names the default image."""

    environment_id: str
    image: str | None


@frozen
class LostWork:
    """Its files were lost, so it went back to a checkpoint. `message` is set once it is back."""

    cause: str | None
    message: str | None = None
    # How many turns it had had by then.
    turn_count: int = 0


@frozen
class QueuedPrompt:
    """A prompt that waits for its turn. Only a person's own text can be edited."""

    turn_id: int
    command_id: str
    text: str
    can_edit: bool
    attachments: Attached = None

    @classmethod
    def of(cls, turn_id: int, command: Json) -> "QueuedPrompt":
        is_own = command["kind"] == "prompt" and not {"origin", "routine"} & command.keys()
        text = command.get("text", "/clear")
        return cls(turn_id, command["command_id"], text, is_own, attached_to(command))


@frozen
class UnsentPrompt:
    """It was accepted, and did not reach the agent. `id` is its command id."""

    id: str
    text: str
    reason: str
    attachments: Attached = None


@frozen
class SessionRecord:
    id: str
    workspace_id: str
    title: str
    profile_id: str
    harness_kind: str
    target_id: str
    bundle_id: str
    project: Project
    start: StartingPoint
    phase: Phase
    created_at_ms: int
    updated_at_ms: int
    resources: Resources = Factory(Resources)
    environment_id: str | None = None
    # Raised by each provisioning. Only a worker of this epoch speaks for the session.
    epoch: int = 1
    # Kept from creation until a worker has accepted it.
    first_prompt: str | None = None
    first_attachments: Attached = None
    checkpoint: Checkpoint | None = None
    upgrade: Upgrade | None = None
    error: str | None = None
    options: SessionOptions = Factory(SessionOptions)
    # These are set only for a helper, which works in its parent's environment.
    parent_id: str | None = None
    helper: Helper | None = None
    report: HelperReport | None = None
    # It came from a backup, so its original may still be at work somewhere.
    is_restored: bool = False
    lost_work: LostWork | None = None
    # What its checkout held that no remote had, when it was last put away.
    unpublished_work: str | None = None
    # Where it was before its last sync, and what it last landed.
    before_sync: Point | None = None
    landed: Landed | None = None
    # The last journal record whose work a person has looked at or taken.
    seen_ordinal: int = 0

    @property
    def first_prompt_id(self) -> str:
        return f"first-{self.id}"

    def first_prompt_as_unsent(self, reason: str) -> UnsentPrompt:
        assert self.first_prompt is not None
        return UnsentPrompt(self.first_prompt_id, self.first_prompt, reason, self.first_attachments)


@frozen
class Environment:
    """A place on a target that holds a checkout. It is recorded before anything is made there."""

    id: str
    owner_id: str
    target_id: str
    # How to find it again, in the form that its target keeps.
    site: Json
    directory: str
    workers_directory: str
    # The worker's own description, once the checkout has been prepared.
    checkout: Json | None = None

    def worker_directory(self, session_id: str) -> str:
        return f"{self.workers_directory}/{session_id}"

    def history_directory(self, session_id: str) -> str:
        return f"{self.worker_directory(session_id)}/{HISTORY}"

    @property
    def sources(self) -> dict[str, str]:
        """The directories that were cloned, each with its clone. The primary one comes first."""
        repositories = self.checkout["repositories"] if self.checkout else ()
        return {
            each["source"]: each["path"]
            for each in sorted(repositories, key=lambda each: not each["primary"])
            if each["source"].startswith("/") and each["source"] != each["path"]
        }


@frozen
class Operation:
    """A lifecycle chain, and how far it has come."""

    id: str
    kind: str
    parameters: Json
    # The step that was last begun, forwards or, once there is a failure, backwards.
    step: str | None = None
    failure: str | None = None


def default_title(prompt: str | None, bundle_id: str) -> str:
    words = (prompt or bundle_id).strip().partition("\n")[0][: MAX_TITLE_LENGTH * 2].split()
    title = " ".join(words)
    return title if len(title) <= MAX_TITLE_LENGTH else title[: MAX_TITLE_LENGTH - 1] + "…"


def fork_title(parent: str, prompt: str | None, taken: Container[str]) -> str:
    """From its own prompt if it has one, and else its parent's title with the next free number."""
    if prompt and (title := default_title(prompt, "")) not in taken:
        return title
    stem = re.sub(r" \(fork \d+\)$", "", default_title(prompt, parent))
    marks = (f" (fork {number})" for number in count(1))
    titles = (stem[: MAX_TITLE_LENGTH - len(mark)] + mark for mark in marks)
    return next(title for title in titles if title not in taken)
