"""A live session as the fleet shows it, whoever started it. Pure."""

from collections.abc import Sequence

from attrs import evolve

from mjolnir.fleet.managed_state import status_of
from mjolnir.model.snapshot import Snapshot
from mjolnir.model.spend import DOLLAR, Sums
from mjolnir.monitor.reading.metrics import pressure_level
from mjolnir.monitor.state import SessionState
from mjolnir.shapes.fleet import (
    ContextUse,
    FleetMember,
    Pressure,
    State,
    StateSpan,
    SubagentSummary,
)

_URGENCY = ("waiting", "error", "working", "ready")
_STRIP_SPANS = 60
_TOKEN_METRICS = ("input", "output", "cache_read", "cache_creation")
_SHOWN_METRICS = (
    "last_assistant_text",
    "last_open_tool_names",
    "tasks",
    "task_completion_eta",
    "execution_confidence_tooltip",
    "cache_bloat_explanation",
    "estimated_co2_grams",
)


def context_use(tokens: int, window: int) -> ContextUse | None:
    if not (tokens and window):
        return None
    percent = 100 * tokens / window
    return ContextUse(tokens, window, round(percent, 1), pressure_level(percent))


def rank(row: FleetMember) -> tuple[bool, int, int, str]:
    """Whoever has needed a person longest is first, and then the most recent to change."""
    since_ms = row.strip[-1].since_ms
    age = since_ms if row.needs_person else -since_ms
    return not row.needs_person, _URGENCY.index(row.state), age, row.id


def watched_row(
    session: SessionState, before: FleetMember | None, quota: Pressure | None, now_ms: int
) -> FleetMember:
    metrics = session.metrics
    tokens = sum(metrics[f"cum_{kind}_tokens"] for kind in _TOKEN_METRICS)
    shown = {name: metrics[name] for name in _SHOWN_METRICS if metrics.get(name)}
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
        context=context_use(metrics["total_tokens"], metrics["context_window"]),
        quota=quota,
        metrics=None if session.managed else shown,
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
        context=context_use(*session.conversation.context) or row.context,
        workspace_id=record.workspace_id,
        profile_id=record.profile_id,
        target_id=record.target_id,
        lifecycle=session.lifecycle,
        status=status_of(session),
        queued_prompts=len(session.conversation.state.queue),
        elicitation_id=asked[0]["id"] if asked else None,
        hold=session.hold,
        budget=record.options.budget,
        quota_recovery=session.quota_recovery,
        conflicts=session.conflicts,
        landed=session.landed,
    )


def _strip(session: SessionState, before: FleetMember | None, now_ms: int) -> tuple[StateSpan, ...]:
    if before is None:
        since = session.state_since
        return (StateSpan(session.state, since * 1000 if since else now_ms),)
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
