import pytest

from mjolnir.harnesses import HARNESSES
from mjolnir.harnesses.base import TurnReport


def usage(kind, counts, stop="end_turn", **meta):
    result = {"stopReason": stop, "usage": counts, "_meta": meta}
    return HARNESSES[kind].usage(TurnReport(result, None, (), ""))


def tokens(given_input, output, total, **subsets):
    return {"inputTokens": given_input, "outputTokens": output, "totalTokens": total, **subsets}


@pytest.mark.parametrize(
    ("kind", "given_input", "output", "total", "scope"),
    [
        ("codex", 60, 20, 120, "turn"),
        ("opencode", 60, 15, 120, "last_request"),
        ("gemini", 100, 15, 115, "turn"),
        ("acp", 100, 20, 120, "unspecified"),
        ("kimi", 60, 20, None, "unspecified"),
    ],
)
def test_input_includes_the_cache_and_output_the_reasoning(kind, given_input, output, total, scope):
    counts = tokens(given_input, output, total, cachedReadTokens=40, thoughtTokens=5)
    assert usage(kind, counts) == {
        "scope": scope,
        "total_tokens": 120,
        "input_tokens": 100,
        "output_tokens": 20,
        "thought_tokens": 5,
        "cached_read_tokens": 40,
    }


def test_input_includes_cache_writes():
    counts = tokens(10, 20, 100, cachedReadTokens=40, cachedWriteTokens=30)
    assert usage("claude", counts)["input_tokens"] == 80


@pytest.mark.parametrize("counts", [None, {}, tokens("1", 1, 2), tokens(-1, 1, 0)])
def test_no_report_is_made_up(counts):
    assert usage("claude", counts) is None


@pytest.mark.parametrize(("kind", "stop"), [("claude", "cancelled"), ("opencode", "end_turn")])
def test_zeros_from_a_cut_turn_are_not_a_full_report(kind, stop):
    assert usage(kind, tokens(0, 0, 0), stop)["scope"] == "unspecified"


@pytest.mark.parametrize(("declared", "scope"), [("turn", "turn"), ("session", "unspecified")])
def test_an_agent_can_declare_its_scope(declared, scope):
    meta = {"mjolnir.dev/usage-scope": declared}
    assert usage("acp", tokens(1, 1, 2), **meta)["scope"] == scope
    assert usage("acp", tokens(1, 1, 2, _meta=meta))["scope"] == scope


@pytest.mark.parametrize(("incomplete", "scope"), [(False, "turn"), (True, "unspecified")])
def test_groks_ledger_gives_an_exact_cost_and_a_row_for_each_model(incomplete, scope):
    row = tokens(100, 20, 120, cachedReadTokens=40, reasoningTokens=5)
    extras = {"costUsdTicks": 12_000_000_001, "modelCalls": 2, "usageIsIncomplete": incomplete}
    result = {"_meta": {"usage": {**row, **extras, "modelUsage": {"build": row}}}}
    found = HARNESSES["grok"].usage(TurnReport(result, None, (), ""))
    details = found.pop("provider_details")
    assert (found["scope"], found["input_tokens"], found["thought_tokens"]) == (scope, 100, 5)
    assert details == {
        "model_calls": 2,
        "cost": {"usd_ticks": 12_000_000_001, "usd": "1.2000000001", "is_partial": incomplete},
        "model_usage": {"build": found},
    }
