"""Sub-agents, reviews and project memory."""

from typing import Literal

from attrs import frozen

from mjolnir.model.helpers import ReportSource
from mjolnir.model.options import TaskType
from mjolnir.model.review import ReviewerState, ReviewVerdict
from mjolnir.shapes.sessions import SessionView


@frozen(kw_only=True)
class SubagentView:
    """`report` is the latest. Without `report_source` it says why there was none."""

    parent_session_id: str
    task_name: str
    task_type: TaskType | None = None
    report: str | None = None
    report_source: ReportSource | None = None
    session: SessionView


@frozen
class SubagentList:
    subagents: tuple[SubagentView, ...]


@frozen
class ReviewStarted:
    session_id: str
    started: bool


@frozen
class ReviewerView:
    label: str
    state: ReviewerState
    child_session_id: str | None = None


@frozen(kw_only=True)
class ReviewView:
    """`overrides` has the agent's reason for setting each finding aside, in their order."""

    status: str
    child_session_id: str | None = None
    roles: tuple[ReviewerView, ...]
    verdict: ReviewVerdict | None = None
    overrides: tuple[str, ...] | None = None


@frozen
class ReviewStatus:
    session_id: str
    trigger: Literal["off", "push"]
    review: ReviewView | None


@frozen
class MemoryDocument:
    path: str
    bytes: int


@frozen
class MemoryView:
    """`directory` is on the daemon's machine. `enabled` says whether this session is given it."""

    session_id: str
    enabled: bool
    directory: str
    documents: tuple[MemoryDocument, ...]
