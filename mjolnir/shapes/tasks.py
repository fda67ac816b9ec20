"""The backlog's tasks."""

from typing import Literal

from attrs import field, frozen
from attrs.validators import optional

from mjolnir.model.errors import Invalid
from mjolnir.model.holds import Budget
from mjolnir.model.task import TaskState, Then, When
from mjolnir.shapes import validators
from mjolnir.shapes.attachments import AttachmentRequest, few
from mjolnir.shapes.creation import BudgetRequest
from mjolnir.shapes.work import shell_command
from mjolnir.zones import zone_named

_MOST_ROUNDS = 20
_MOST_NAMES = 100
_MOST_ITEMS = 10_000
_LONGEST_ITEM = 20_000


@frozen(kw_only=True)
class TaskSettingsRequest:
    text: str | None = field(default=None, validator=validators.prompt_text)
    branch: str | None = field(default=None, validator=validators.name)
    profile_ids: tuple[str, ...] | None = None
    target_id: str | None = None
    model: str | None = None
    effort: str | None = None
    check: str | None = field(default=None, validator=shell_command)
    check_timeout_secs: int | None = field(
        default=None, validator=optional(validators.wait_seconds)
    )
    then: Literal["land", "pr", "merge", "nothing"] | None = None
    rounds: int | None = field(default=None, validator=validators.not_negative)
    after: tuple[str, ...] | None = None
    budget: BudgetRequest | None = None
    when: When | None = None
    cron: str | None = None
    at: str | None = field(default=None, validator=validators.name)
    timezone: str | None = field(default=None, validator=validators.name)

    def __attrs_post_init__(self) -> None:
        if (self.rounds or 0) > _MOST_ROUNDS:
            raise Invalid(f"`rounds` can be at most {_MOST_ROUNDS}")
        if max(len(self.after or ()), len(self.profile_ids or ())) > _MOST_NAMES:
            raise Invalid(f"`after` and `profile_ids` can each name at most {_MOST_NAMES}")
        if len(self.cron or "") > 1000:
            raise Invalid("`cron` is longer than 1000 characters")
        if self.timezone is not None:
            try:
                zone_named(self.timezone)
            except ValueError as error:
                raise Invalid(str(error)) from None


@frozen(kw_only=True)
class TaskChanges(TaskSettingsRequest):
    """What is left out stays as it is. An empty `after` or `cron` removes it."""


@frozen(kw_only=True)
class NewTasks(TaskSettingsRequest):
    """One task for `text`, or one for each of `items` that this directory has not had before.

    An `issue`, given by its URL, takes the place of `text`, and is added only once. By default its
    `target_id` is `sandbox` and its `then` is `pr`.
    `branch` is by default the one that the directory is on now, and `check` is the project's.
    `at` is a time of day, or a date and time, in `timezone` or else the daemon's. So is `cron`.
    Repeating the request with the same `command_id` gives the same task again.
    """

    project_directory: str = field(validator=validators.absolute_path)
    items: tuple[str, ...] | None = None
    issue: str | None = None
    workspace_id: str | None = None
    attachments: tuple[AttachmentRequest, ...] | None = field(default=None, validator=few)
    command_id: str | None = field(default=None, validator=validators.command_id)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if (self.text is not None) + bool(self.items) + (self.issue is not None) != 1:
            raise Invalid("give one of `text`, `items` and `issue`")
        if len(self.items or ()) > _MOST_ITEMS:
            raise Invalid(f"`items` can list at most {_MOST_ITEMS:,}")
        if any(
            not each.strip() or "\0" in each or len(each) > _LONGEST_ITEM
            for each in self.items or ()
        ):
            raise Invalid(
                f"an item cannot be blank, hold a NUL, or pass {_LONGEST_ITEM:,} characters"
            )


@frozen
class TaskMove:
    """Without `before`, it goes to the end."""

    before: str | None = None


@frozen
class BacklogChanges:
    """A paused backlog starts no task. Those that are running go on."""

    paused: bool


@frozen(kw_only=True)
class TaskView:
    """`reason` says why it is queued, waiting or failed, or what came of it.

    A task is `waiting` while it needs a person. A `scheduled` one adds a task for each run.
    `output` is the end of what its check printed. A list leaves that out, and `text` too.
    """

    task_id: str
    state: TaskState
    title: str
    project_directory: str
    branch: str
    profile_ids: tuple[str, ...]
    target_id: str
    when: When
    after: tuple[str, ...]
    rounds: int
    max_rounds: int
    created_at_ms: int
    reason: str | None = None
    session_id: str | None = None
    profile_id: str | None = None
    model: str | None = None
    check: str | None = None
    then: Then | None = None
    issue: str | None = None
    budget: Budget | None = None
    cron: str | None = None
    schedule_id: str | None = None
    due_at_ms: int | None = None
    started_at_ms: int | None = None
    ended_at_ms: int | None = None
    cost_usd: float | None = None
    text: str | None = None
    output: str | None = None


@frozen
class TaskList:
    """In the order in which they are considered."""

    tasks: tuple[TaskView, ...]
    paused: bool


@frozen
class TaskListChange:
    """`tasks` are those that are new or changed. `order` has the id of every one there is."""

    tasks: tuple[TaskView, ...]
    order: tuple[str, ...]
    paused: bool


@frozen
class TasksQuery:
    state: tuple[TaskState, ...] = ()


@frozen
class AddedTasks:
    """`task_id` is that of the first, and `added` is how many are new."""

    task_id: str
    task_ids: tuple[str, ...]
    added: int


@frozen
class ReportQuery:
    hours: int = field(default=24, validator=validators.not_negative)


@frozen
class QuotaUsed:
    profile_id: str
    window_minutes: int
    percent: float


@frozen
class TaskReport:
    """`done` and the cost are of the tasks that have run in the last `hours`.

    `needs_person` has every task that has failed or is waiting, whenever that began.
    """

    done: tuple[TaskView, ...]
    needs_person: tuple[TaskView, ...]
    running: int
    queued: int
    paused: bool
    cost_usd: float
    quota: tuple[QuotaUsed, ...]
