"""The live sessions, whoever started them."""

from typing import Literal

from attrs import frozen

from mjolnir.model.holds import Budget, Hold, QuotaRecovery
from mjolnir.model.landing import Landed, MergeConflict
from mjolnir.model.snapshot import Lifecycle
from mjolnir.protocol import Json
from mjolnir.shapes.sessions import Status

State = Literal["working", "waiting", "ready", "error"]


@frozen
class SubagentSummary:
    total: int
    working: int
    waiting: int
    ready: int
    error: int


@frozen
class Pressure:
    """How full the fullest window of an account's quota is."""

    account: str
    used_percent: float
    window_minutes: int
    resets_at_ms: int


@frozen
class StateSpan:
    """A state, which lasted until the next span began."""

    state: State
    since_ms: int


@frozen
class ContextUse:
    """`pressure` is `safe`, and from 60, 80 and 90 percent `caution`, `warning` and `critical`."""

    tokens: int
    window: int
    percent: float
    pressure: str


@frozen(kw_only=True)
class FleetMember:
    """`question` is what a waiting session asks, and `error` is why one has failed.

    `strip` holds its last 60 states, oldest first. `cost_usd` is absent if nothing that it has used
    has a price. It includes the agent's own sub-agents, whose rows each show their part.
    A watched session's `metrics` are those of the monitor's that say what it is doing.
    The fields from `workspace_id` on belong to managed sessions.
    """

    id: str
    managed: bool
    agent: str
    state: State
    needs_person: bool
    project: str
    branch: str
    directory: str
    title: str
    model: str
    updated_at_ms: int
    strip: tuple[StateSpan, ...]
    tokens: int
    cost_usd: float | None = None
    # What a managed session's work would conflict with, as of its last turn.
    conflicts: tuple[MergeConflict, ...] = ()
    parent_id: str | None = None
    pid: int | None = None
    question: str | None = None
    error: str | None = None
    subagents: SubagentSummary | None = None
    context: ContextUse | None = None
    quota: Pressure | None = None
    metrics: Json | None = None
    workspace_id: str | None = None
    profile_id: str | None = None
    target_id: str | None = None
    lifecycle: Lifecycle | None = None
    status: Status | None = None
    queued_prompts: int | None = None
    # The request that `question` comes from. Without one, a prompt answers it.
    elicitation_id: str | None = None
    hold: Hold | None = None
    budget: Budget | None = None
    quota_recovery: QuotaRecovery | None = None
    landed: Landed | None = None


@frozen
class Fleet:
    sessions: tuple[FleetMember, ...]


@frozen
class FleetChange:
    """`sessions` are those that are new or changed. `order` has the id of every one there is.

    `quota_version` rises whenever `GET /quota` may have changed, and `consent_version` whenever
    `GET /permissions` may have.
    """

    sessions: tuple[FleetMember, ...]
    order: tuple[str, ...]
    quota_version: int
    consent_version: int = 0
