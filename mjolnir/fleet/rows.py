"""A live session as the fleet shows it, whoever started it. Pure."""

from collections.abc import Sequence

from attrs import evolve, frozen

from mjolnir.model.holds import Budget, Hold, QuotaRecovery
from mjolnir.model.snapshot import Lifecycle, Snapshot
from mjolnir.model.spend import DOLLAR, Sums
from mjolnir.monitor.reading import State
from mjolnir.monitor.reading.metrics import pressure_level
from mjolnir.monitor.state import SessionState, SubagentSummary
from mjolnir.quota.rules import Pressure

_URGENCY = ("waiting", "error", "working", "ready")
_STRIP_SPANS = 60
_TOKEN_METRICS = ("input", "output", "cache_read", "cache_creation")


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

    @classmethod
    def of(cls, tokens: int, window: int) -> "ContextUse | None":
        if not (tokens and window):
            return None
        percent = 100 * tokens / window
        return cls(tokens, window, round(percent, 1), pressure_level(percent))


@frozen(kw_only=True)
class FleetMember:
    """`question` is what a waiting session asks, and `error` is why one has failed.

    `strip` holds its last 60 states, oldest first. `cost_usd` is absent if nothing that it has used
    has a price. It includes the agent's own sub-agents, whose rows each show their part.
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
    parent_id: str | None = None
    pid: int | None = None
    question: str | None = None
    error: str | None = None
    subagents: SubagentSummary | None = None
    context: ContextUse | None = None
    quota: Pressure | None = None
    workspace_id: str | None = None
    profile_id: str | None = None
    target_id: str | None = None
    lifecycle: Lifecycle | None = None
    queued_prompts: int | None = None
    # The request that `question` comes from. Without one, a prompt answers it.
    elicitation_id: str | None = None
    hold: Hold | None = None
    budget: Budget | None = None
    quota_recovery: QuotaRecovery | None = None

    @property
    def rank(self) -> tuple[bool, int, int, str]:
        """Whoever has needed a person longest is first, and then the most recent to change."""
        since_ms = self.strip[-1].since_ms
        age = since_ms if self.needs_person else -since_ms
        return not self.needs_person, _URGENCY.index(self.state), age, self.id


def watched_row(
    session: SessionState, before: FleetMember | None, quota: Pressure | None, now_ms: int
) -> FleetMember:
    metrics = session.metrics
    tokens = sum(metrics[f"cum_{kind}_tokens"] for kind in _TOKEN_METRICS)
    return FleetMember(
        id=session.session_id,
        managed=bool(session.managed),
        agent=session.adapter,
        state=session.state,
        needs_person=session.state in ("waiting", "error"),
        project=session.project_name,
        branch=session.git_branch,
        directory=session.cwd,
        title=session.title or metrics["task_summary"],
        model=metrics["model_name"],
        updated_at_ms=session.updated_at * 1000,
        strip=_strip(session, before, now_ms),
        tokens=tokens,
        cost_usd=metrics["estimated_cost_usd"] or (None if tokens else 0.0),
        parent_id=session.parent_session_id,
        pid=session.pid,
        question=_question(session) if session.state == "waiting" else None,
        error=metrics.get("session_error", {}).get("message"),
        subagents=session.subagents or _summary(["working"] * metrics["open_subagents"]),
        context=ContextUse.of(metrics["total_tokens"], metrics["context_window"]),
        quota=quota,
    )


def with_spend(row: FleetMember, spent: Sums | None) -> FleetMember:
    """A watched session's own reading stands until the ledger has caught up with it."""
    if spent is None or not (row.managed or any(spent)):
        return row
    is_unpriced = spent.unpriced_tokens and not spent.cost
    return evolve(row, tokens=spent.tokens, cost_usd=None if is_unpriced else spent.cost / DOLLAR)


def managed_row(row: FleetMember, session: Snapshot, helpers: Sequence[State]) -> FleetMember:
    """A helper's parent hears of its failures and of its questions, unless those are forms."""
    record, asked = session.record, session.pending_elicitations
    is_for_parent = record.parent_id is not None and not asked
    is_recovering = row.state == "error" and session.quota_recovery is not None
    return evolve(
        row,
        needs_person=bool(asked) or (row.needs_person and not is_for_parent and not is_recovering),
        parent_id=record.parent_id,
        subagents=_summary(helpers) or row.subagents,
        context=ContextUse.of(*session.conversation.context) or row.context,
        workspace_id=record.workspace_id,
        profile_id=record.profile_id,
        target_id=record.target_id,
        lifecycle=session.lifecycle,
        queued_prompts=len(session.conversation.state.queue),
        elicitation_id=asked[0]["id"] if asked else None,
        hold=session.hold,
        budget=record.options.budget,
        quota_recovery=session.quota_recovery,
    )


def _strip(session: SessionState, before: FleetMember | None, now_ms: int) -> tuple[StateSpan, ...]:
    if before is None:
        waiting_since = session.waiting_start_time if session.state == "waiting" else None
        return (StateSpan(session.state, waiting_since * 1000 if waiting_since else now_ms),)
    if before.state == session.state:
        return before.strip
    return (*before.strip, StateSpan(session.state, now_ms))[-_STRIP_SPANS:]


def _summary(states: Sequence[str]) -> SubagentSummary | None:
    counts = {state: states.count(state) for state in _URGENCY}
    return SubagentSummary(total=len(states), **counts) if states else None


def _question(session: SessionState) -> str:
    metrics = session.metrics
    if headline := metrics["question_headline"]:
        return str(headline)
    if tools := metrics["last_open_tool_names"]:
        return f"May it use {', '.join(dict.fromkeys(tools))}?"
    return str(metrics["last_assistant_text"])
