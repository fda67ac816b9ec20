"""A session that Mjolnir runs, in the monitor's terms. Pure."""

import os
from typing import Any

from mjolnir.model.session import Phase
from mjolnir.model.snapshot import Snapshot
from mjolnir.model.tokens import PriceList
from mjolnir.model.turns import Turn
from mjolnir.monitor.adapters import ADAPTER_NAMES
from mjolnir.monitor.reading import Reading, metrics_of
from mjolnir.monitor.reading.bounds import one_line
from mjolnir.monitor.state import SessionState
from mjolnir.monitor.visible_sessions import Managed
from mjolnir.shapes.fleet import State
from mjolnir.shapes.sessions import Status

_TEXT_LENGTH = 200


def is_on_show(session: Snapshot) -> bool:
    return session.lifecycle != "suspended"


def state_of(session: Snapshot) -> State:
    last = session.conversation.standing_turn
    if session.pending_elicitations:
        return "waiting"
    if hold := session.stalled_by:
        return "ready" if hold.reason == "quota" else "waiting"
    if _failure(session):
        return "error"
    if _is_busy(session):
        return "working"
    return "waiting" if last and last.outcome.kind == "input_required" else "ready"


def status_of(session: Snapshot) -> Status:
    """The one word for its state, which tells apart more than the monitor's four do."""
    lifecycle, state = session.lifecycle, state_of(session)
    if session.record.phase is Phase.PARKED:
        return "parked"
    if session.landed and lifecycle in ("live", "suspended") and state == "ready":
        return "landed"
    if lifecycle == "suspended" and session.has_unseen_work:
        return "finished"
    if lifecycle != "live":
        return lifecycle
    if session.stalled_by and not session.pending_elicitations:
        return "held"
    if session.quota_recovery:
        return "paused"
    if state == "error":
        return "failed"
    return "finished" if state == "ready" and session.has_unseen_work else state


def describe(session: Snapshot, last_reply: str, now: float, prices: PriceList) -> Managed:
    record, conversation = session.record, session.conversation
    checkout = (session.environment and session.environment.checkout) or {}
    source = record.project.origin or ""
    branches = [each["branch"] for each in checkout.get("repositories", ()) if each["primary"]]
    draft = SessionState(
        session_id=record.id,
        state=state_of(session),
        adapter=ADAPTER_NAMES.get(record.harness_kind, ""),
        cwd=checkout.get("cwd", ""),
        git_branch=next(iter(branches), None) or "",
        project_name=os.path.basename(source.rstrip("/")).removesuffix(".git"),
        first_seen=record.created_at_ms // 1000,
        state_since=_since_ms(session) // 1000,
        confidence="high",
        event_count=conversation.turn_count + 1,
        last_event="worker_activity",
        metrics=metrics_of(Reading(), now, prices) | _metrics(session, last_reply, now),
        managed=True,
        title=record.title,
    )
    return Managed(draft, conversation.state.native_id)


def _since_ms(session: Snapshot) -> int:
    """When its state began, for a daemon that did not see that happen."""
    conversation = session.conversation
    if session.pending_elicitations and conversation.last_activity_at_ms:
        return conversation.last_activity_at_ms
    if turn := conversation.state.turn:
        return turn.started_at_ms
    if session.lifecycle != "live":
        return session.updated_at_ms
    last = conversation.last_turn
    return last.completed_at_ms if last else session.record.created_at_ms


def _is_busy(session: Snapshot) -> bool:
    activity = session.activity.last_known or session.activity
    is_coming = session.record.first_prompt and not session.unsent_first_prompt
    is_queued = session.conversation.state.queue or is_coming
    return activity.state in ("turn", "tool", "background", "retry") or bool(is_queued)


def _failure(session: Snapshot) -> dict[str, Any] | None:
    if session.relay is not None and session.relay.state == "target_missing":
        return {"message": session.relay.detail or "its target is gone", "phase": "terminal"}
    if session.lifecycle == "failed":
        return {"message": session.error or "it failed", "phase": "terminal"}
    if session.error and session.conversation.state.turn is None:
        return {"message": session.error, "phase": "terminal"}
    last = session.conversation.standing_turn
    return None if last is None or _is_busy(session) else _turn_failure(last)


def _turn_failure(turn: Turn) -> dict[str, Any] | None:
    outcome = turn.outcome
    if outcome.succeeded or outcome.kind == "cancelled":
        return None
    fields = {
        "phase": "terminal",
        "class": outcome.reason,
        "message": turn.explanation or f"the turn was {outcome.kind}",
        "http_status": turn.diagnostic and turn.diagnostic.http_status,
    }
    return {name: value for name, value in fields.items() if value is not None}


def _metrics(session: Snapshot, last_reply: str, now: float) -> dict[str, Any]:
    conversation, last = session.conversation, session.conversation.last_turn
    totals = {name: total.tokens for name, total in conversation.usage.totals.items()}
    read, written = totals.get("cached_read_tokens", 0), totals.get("cached_write_tokens", 0)
    cost = conversation.usage.provider_session_cost
    models = [each for each in conversation.state.options if each["key"] == "model"]
    asked = [each.get("message", "") for each in session.pending_elicitations]
    asked += [f"It is {session.stalled_by}"] if session.stalled_by else []
    last_words = last_reply.strip()[-_TEXT_LENGTH:]
    question = asked[0] if asked else last_words.rpartition("\n")[2]
    metrics = {
        "elapsed_seconds": max(int(now) - session.record.created_at_ms // 1000, 0),
        "model_name": models[0]["current"] if models else "",
        "has_open_tool_call": bool(conversation.running_tools),
        "open_tool_call_count": len(conversation.running_tools),
        "background_process_count": len(session.tasks),
        "estimated_cost_usd": cost.amount if cost and cost.currency == "USD" else 0,
        "cum_input_tokens": max(totals.get("input_tokens", 0) - read - written, 0),
        "cum_output_tokens": totals.get("output_tokens", 0),
        "cum_cache_read_tokens": read,
        "cum_cache_creation_tokens": written,
        "completed_turns": conversation.usage.coverage.recorded_turns,
        "last_was_user_interrupt": bool(last and last.outcome.kind == "cancelled"),
        "last_assistant_text": last_words,
        "task_summary": session.record.title,
        "question_headline": one_line(question, _TEXT_LENGTH) * (state_of(session) == "waiting"),
    }
    failure = _failure(session)
    return metrics | {"session_error": failure} if failure else metrics
