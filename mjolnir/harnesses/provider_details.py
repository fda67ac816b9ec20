"""What a provider reports of a turn beyond its token counts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mjolnir.harnesses.loose_json import count_at, object_at, value_at

_TICKS_PER_USD = 10**10
_MOST_MODELS = 64
_LONGEST_MODEL_ID = 256


def provider_details(
    given: object, scope: str, counts_of: Callable[[object], dict[str, int] | None]
) -> dict[str, Any]:
    """The API's `provider_details`. What is missing or malformed is left out, never guessed."""
    rows = object_at(given, "modelUsage")
    by_model = {
        model: {"scope": scope, **counts}
        for model, row in (rows.items() if len(rows) <= _MOST_MODELS else ())
        if 0 < len(model) <= _LONGEST_MODEL_ID and model.isprintable()
        if (counts := counts_of(row))
    }
    details = {
        "model_calls": count_at(given, "modelCalls"),
        "api_duration_ms": count_at(given, "apiDurationMs"),
        "elapsed_ms": count_at(given, "elapsedMs"),
        "cost": _cost(given),
        "model_usage": by_model or None,
    }
    return {name: value for name, value in details.items() if value is not None}


def _cost(given: object) -> dict[str, Any] | None:
    ticks = count_at(given, "costUsdTicks")
    if ticks is None:
        return None
    dollars, fraction = divmod(ticks, _TICKS_PER_USD)
    partial = value_at(given, "costIsPartial") not in (None, False)
    return {"usd_ticks": ticks, "usd": f"{dollars}.{fraction:010}", "is_partial": partial}
