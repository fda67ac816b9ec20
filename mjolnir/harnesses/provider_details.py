"""What a provider reports of a turn beyond its token counts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mjolnir.harnesses.loose_json import count_at, object_at, text_at, value_at

_TICKS_PER_USD = 10**10
_MOST_MODELS = 64
_LONGEST_MODEL_ID = 256
_ACP_NAMES = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cachedInputTokens": "cachedReadTokens",
    "cacheWriteInputTokens": "cachedWriteTokens",
    "reasoningOutputTokens": "thoughtTokens",
}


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


def quota_details(result: object) -> dict[str, Any]:
    """The counts by model that Claude, Codex and Gemini give, as `provider_details` reads them."""
    rows = value_at(result, "_meta", "quota", "model_usage")
    return {
        "modelUsage": {
            model: {_ACP_NAMES.get(key, key): n for key, n in object_at(row, "token_count").items()}
            for row in (rows if isinstance(rows, list) else ())
            if (model := text_at(row, "model"))
        }
    }


def _cost(given: object) -> dict[str, Any] | None:
    ticks = count_at(given, "costUsdTicks")
    if ticks is None:
        return None
    dollars, fraction = divmod(ticks, _TICKS_PER_USD)
    partial = value_at(given, "costIsPartial") not in (None, False)
    return {"usd_ticks": ticks, "usd": f"{dollars}.{fraction:010}", "is_partial": partial}
