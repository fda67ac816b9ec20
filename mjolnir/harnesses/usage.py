"""A turn's usage in one shape. Input includes the cache, and output includes reasoning."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from mjolnir.harnesses.loose_json import count_at, items_at, object_at, text_at, value_at
from mjolnir.protocol.json_values import without_nulls

_SUBSETS = {
    "thought_tokens": "thoughtTokens",
    "cached_read_tokens": "cachedReadTokens",
    "cached_write_tokens": "cachedWriteTokens",
}


def token_counts(usage: object) -> dict[str, int] | None:
    """Read an ACP `usage`.

    Agents differ on whether input holds the cache and output holds reasoning. Their total tells
    which. If it does not, the commonest layout is assumed: cache apart, reasoning within.
    """
    given_input, given_output = count_at(usage, "inputTokens"), count_at(usage, "outputTokens")
    if given_input is None or given_output is None:
        return None
    subsets = {
        name: count for name, key in _SUBSETS.items() if (count := count_at(usage, key)) is not None
    }
    cached = subsets.get("cached_read_tokens", 0) + subsets.get("cached_write_tokens", 0)
    layouts = [
        (given_input + cache_apart, given_output + thought_apart)
        for cache_apart in (cached, 0)
        for thought_apart in (0, subsets.get("thought_tokens", 0))
    ]
    total = count_at(usage, "totalTokens")
    full_input, full_output = next((each for each in layouts if sum(each) == total), layouts[0])
    counts = {
        "total_tokens": max(total or 0, full_input + full_output),
        "input_tokens": full_input,
        "output_tokens": full_output,
        **subsets,
    }
    # Counts that are each in range may add up to one that is not.
    return None if count_at(counts, "total_tokens") is None else counts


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
    return without_nulls(details)


def quota_details(result: object) -> dict[str, Any]:
    """The counts by model that Claude, Codex and Gemini give, as `provider_details` reads them."""
    rows = items_at(result, "_meta", "quota", "model_usage")
    return {
        "modelUsage": {
            model: {_ACP_NAMES.get(key, key): n for key, n in object_at(row, "token_count").items()}
            for row in rows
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
