"""A reading as the API's SessionMetrics."""

from mjolnir.model.codec import to_json
from mjolnir.model.tokens import PriceList
from mjolnir.monitor.reading import confidence
from mjolnir.monitor.reading.cache_writes import Bloat, bloat_of
from mjolnir.monitor.reading.forecast import exhausted_at
from mjolnir.monitor.reading.models import declared_window, display_name
from mjolnir.monitor.reading.rules import ALONE, Surroundings, completed_turns, state_of
from mjolnir.monitor.reading.spending import BILLION
from mjolnir.monitor.reading.state import Reading
from mjolnir.protocol import Json

_PRESSURES = ((90, "critical"), (80, "warning"), (60, "caution"), (0, "safe"))


def metrics_of(
    reading: Reading, now: float, prices: PriceList, around: Surroundings = ALONE
) -> Json:
    return _present(
        {
            "elapsed_seconds": max(0, int(now - (reading.started_at or now))),
            "agent_version": reading.agent_version,
            "permission_mode": reading.permission_mode,
            "completed_turns": completed_turns(reading, now, around),
            "rate_limit": to_json(reading.quota),
            "rate_limit_forecast_eta": exhausted_at(reading.quota_samples),
            "session_error": _error(reading),
            **_context(reading, prices),
            **_activity(reading, around),
            **_spending(reading, around),
            **_speech(reading, is_waiting=state_of(reading, now, around) == "waiting"),
            **_progress(reading, now, around),
        }
    )


def pressure_level(percent: float) -> str:
    return next(level for floor, level in _PRESSURES if percent >= floor)


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _context(reading: Reading, prices: PriceList) -> Json:
    model, tokens = reading.model or "", reading.context_tokens
    window = reading.context_window or declared_window(model)
    if model and not window:
        window = prices.context_window(model)
    percent = 100 * tokens / window if window else 0.0
    return {
        "total_tokens": tokens,
        "model_name": display_name(model),
        "context_window": window or 0,
        "context_window_unknown": bool(model) and not window,
        "context_utilization_percentage": percent,
        "pressure_level": pressure_level(percent) if percent and model else "unknown",
    }


def _activity(reading: Reading, around: Surroundings) -> Json:
    turn = reading.turn
    names = [tool.name for tool in turn.tools.values()]
    # A call whose sub-agent has a session is counted as that session.
    calls = max(0, names.count("Agent") + names.count("Task") - len(around.busy_children))
    return {
        "has_open_tool_call": bool(names),
        "open_tool_call_count": len(names),
        "last_open_tool_names": names,
        "open_subagents": max(calls, len(reading.children) - reading.background_processes),
        "pending_background_agent_count": reading.background_agents,
        "background_process_count": reading.background_processes,
        "last_event_type": turn.last_event,
        "last_was_user_interrupt": turn.stopped_by == "interrupt",
        "last_was_tool_denial": turn.stopped_by == "denial",
        "transcript_permission_pending": bool(turn.permissions),
    }


def _spending(reading: Reading, around: Surroundings) -> Json:
    spending, tokens = reading.spending, reading.spending.tokens
    tier = "fallback" if spending.has_undisclosed_co2 else "provider_disclosed"
    bloat = bloat_of(reading.cache_writes, around.peers) or Bloat(0, "", "")
    return {
        "estimated_cost_usd": round(spending.cost) / BILLION,
        "estimated_co2_grams": round(spending.co2_grams, 9),
        "co2_tier": tier if tokens.total else None,
        "cum_input_tokens": tokens.input,
        "cum_output_tokens": tokens.output,
        "cum_cache_read_tokens": tokens.cache_read,
        "cum_cache_creation_tokens": tokens.cache_write,
        "cache_bloat": bloat.percent > 0,
        "cache_bloat_percent": bloat.percent,
        "cache_bloat_tooltip": bloat.tooltip,
        "cache_bloat_explanation": bloat.explanation,
    }


def _speech(reading: Reading, is_waiting: bool) -> Json:
    speech, score = reading.speech, reading.speech.confidence.score
    asked = [tool.question for tool in reading.turn.tools.values() if tool.question]
    question = (asked[-1] if asked else speech.question) if is_waiting else ""
    tooltip = f"Confidence {score}/100, from the hedging in the agent's recent messages"
    return {
        "last_assistant_text": asked[-1] if asked else speech.last_text,
        "task_summary": speech.task_summary,
        "intent_headline": speech.intent_headline,
        "question_headline": speech.headline(question),
        "execution_confidence": score,
        "execution_confidence_low": score is not None and score < confidence.LOW,
        "execution_confidence_tooltip": "" if score is None else tooltip,
    }


def _progress(reading: Reading, now: float, around: Surroundings) -> Json:
    fields: Json = {"tasks": [to_json(task) for task in reading.progress.tasks.values()] or None}
    own = reading.progress.estimate(now)
    theirs = (child.progress.estimate(now) for child in around.busy_children)
    if estimates := [own] if own else [each for each in theirs if each]:
        fields["task_completion_eta"] = round(max(each.eta for each in estimates))
        fields["task_estimate"] = _present(
            {
                "total_rounds": sum(each.total_rounds for each in estimates),
                "completed_rounds": sum(each.completed_rounds for each in estimates),
                "updated_at": int(max(each.updated_at for each in estimates)),
                "source": own.source if own else "subagents",
                "risk": own.risk if own else None,
                "confidence": own.confidence if own else None,
            }
        )
    return fields


def _error(reading: Reading) -> Json | None:
    error = reading.turn.error
    if error is None:
        return None
    return _present(
        {
            "phase": error.phase,
            "class": error.kind,
            "message": error.message,
            "http_status": error.http_status,
            "attempt": error.attempt,
            "max_attempts": error.max_attempts,
            "retry_in_ms": error.retry_in_ms,
        }
    )
