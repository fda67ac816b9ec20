"""Token counts in one shape: input includes the cache, and output includes reasoning."""

from __future__ import annotations

from mjolnir.harnesses.loose_json import count_at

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
