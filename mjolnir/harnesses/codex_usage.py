"""The model responses that a Codex rollout pays for. The worker and the monitor share it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from mjolnir.harnesses.loose_json import count_at, object_at, text_at
from mjolnir.harnesses.model_names import at_tier, served_by
from mjolnir.harnesses.storage import Counts, PaidResponse

COUNTERS = ("input_tokens", "cached_input_tokens", "output_tokens", "cache_write_input_tokens")


def note_settings(record: object, memory: dict[str, Any]) -> None:
    """Keep what `billed_model` needs, which counts of tokens do not repeat."""
    kind, payload = text_at(record, "type"), object_at(record, "payload")
    if payload.get("type") == "thread_settings_applied":
        settings = object_at(payload, "thread_settings") or payload
        memory["tier"] = text_at(settings, "service_tier")
    elif kind == "turn_context":
        memory["model"] = text_at(payload, "model") or memory.get("model")
        if "service_tier" in payload:
            memory["tier"] = text_at(payload, "service_tier")
    elif kind == "session_meta":
        memory.setdefault("provider", text_at(payload, "model_provider"))


def billed_model(memory: dict[str, Any]) -> str:
    model = served_by(memory.get("provider") or "", memory.get("model") or "")
    return at_tier(model, memory.get("tier"))


def separated(sent: int, cached: int, output: int, written: int) -> Counts:
    """From `COUNTERS`, in which input includes what was read from the cache and written to it."""
    return max(0, sent - cached - written), output, cached, written, 0


def responses_in(record: object, memory: dict[str, Any]) -> Iterator[PaidResponse]:
    """Each is named for the totals that it led to, which a repeat and a copy share."""
    note_settings(record, memory)
    info = object_at(record, "payload", "info")
    total, last = (
        [count_at(info, report, name) or 0 for name in COUNTERS]
        for report in ("total_token_usage", "last_token_usage")
    )
    if any(last):
        yield PaidResponse(str(total), billed_model(memory), separated(*last))
