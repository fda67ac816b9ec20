"""A task in the backlog: what was asked for, and how far it has come."""

from typing import Literal

from attrs import frozen

from mjolnir.model.holds import Budget
from mjolnir.model.quota import QuotaWindow
from mjolnir.model.session import default_title

TaskState = Literal[
    "queued", "paused", "scheduled", "running", "waiting", "done", "failed", "cancelled"
]
Then = Literal["land", "pr", "merge"]
When = Literal["now", "spare"]


@frozen
class TaskIssue:
    url: str
    forge_url: str
    # As in `acme/web#12`.
    reference: str


@frozen
class TaskSpec:
    text: str
    directory: str
    branch: str
    workspace_id: str
    # It takes one of these that has quota.
    profile_ids: tuple[str, ...]
    target_id: str
    timezone: str
    model: str | None = None
    effort: str | None = None
    check: str | None = None
    check_timeout_secs: int = 1800
    then: Then | None = None
    max_rounds: int = 3
    after: tuple[str, ...] = ()
    budget: Budget | None = None
    when: When = "now"
    cron: str | None = None
    # Tasks that were added together, and the runs of a schedule, share their attachments.
    files_id: str | None = None
    issue: TaskIssue | None = None


@frozen
class TaskRun:
    """One attempt at a task. It is stored in the transaction that makes its session."""

    session_id: str
    profile_id: str
    started_at_ms: int
    quota_at_start: tuple[QuotaWindow, ...] = ()
    quota_at_end: tuple[QuotaWindow, ...] = ()
    # How often a failed check has gone back, and how often a turn was cut off and resumed.
    rounds: int = 0
    restarts: int = 0
    # A prompt that is stored before it is sent, so that a crash repeats the same one.
    request: str | None = None
    # The turn has succeeded and any check has passed, so only `then` is left.
    is_finishing: bool = False
    is_put_away: bool = False


@frozen
class Task:
    id: str
    position: int
    spec: TaskSpec
    state: TaskState
    created_at_ms: int
    # What it was read from, so that reading that again adds nothing.
    source_key: str | None = None
    # For a run of a schedule.
    schedule_id: str | None = None
    # It starts no sooner. For a schedule, it is the time of the next run.
    due_ms: int | None = None
    run: TaskRun | None = None
    # Launches that failed before any agent had the task.
    failed_launches: int = 0
    # Why it waits or has failed, or what came of it, and the end of what its check printed.
    reason: str | None = None
    output: str | None = None
    ended_at_ms: int | None = None

    @property
    def title(self) -> str:
        return default_title(self.spec.text, self.id)

    @property
    def has_ended(self) -> bool:
        return self.state in ("done", "failed", "cancelled")

    @property
    def is_under_way(self) -> bool:
        return self.state in ("running", "waiting")
