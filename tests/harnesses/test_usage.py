import pytest

from mjolnir.harnesses import HARNESSES
from mjolnir.harnesses.base import AgentReport


def usage(kind, counts, stop="end_turn", **meta):
    result = {"stopReason": stop, "usage": counts, "_meta": meta}
    return HARNESSES[kind].usage(AgentReport(result, None, (), ""))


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
    found = HARNESSES["grok"].usage(AgentReport(result, None, (), ""))
    details = found.pop("provider_details")
    assert (found["scope"], found["input_tokens"], found["thought_tokens"]) == (scope, 100, 5)
    assert details == {
        "model_calls": 2,
        "cost": {"usd_ticks": 12_000_000_001, "usd": "1.2000000001", "is_partial": incomplete},
        "model_usage": {"build": found},
    }


def grok_usage(result, *updates, error=None):
    grok = HARNESSES["grok"]
    notices = [grok.usage_notice("_x.ai/session/update", {"update": each}) for each in updates]
    return grok.usage(AgentReport(result, error, (), "", list(filter(None, notices))))


def completed(prompt_id, counts, **more):
    return {"sessionUpdate": "turn_completed", "prompt_id": prompt_id, "usage": counts, **more}


@pytest.mark.parametrize("in_answer", [True, False])
def test_groks_reports_of_one_prompt_count_once(in_answer):
    ledger = {"inputTokens": 100, "outputTokens": 20, "cachedReadTokens": 40}
    result = {"_meta": {"promptId": "mine", "usage": ledger if in_answer else None}}
    mine, other = completed("mine", ledger, elapsed_ms=7), completed("other", tokens(9, 9, 18))
    assert grok_usage(result, mine, mine, other, {"sessionUpdate": "plan"}) == {
        "scope": "turn",
        "total_tokens": 120,
        "input_tokens": 100,
        "output_tokens": 20,
        "cached_read_tokens": 40,
        "provider_details": {"elapsed_ms": 7},
    }


@pytest.mark.parametrize(("answered", "notified"), [("mine", "other"), (None, None)])
def test_groks_report_of_another_prompt_is_not_used(answered, notified):
    result = {"_meta": {"promptId": answered}}
    assert grok_usage(result, completed(notified, tokens(1, 1, 2))) is None


def test_what_a_failed_grok_turn_spent_is_kept():
    ledger = tokens(8, 1, 9, usageIsIncomplete=True)
    found = grok_usage(None, error={"data": {"promptUsage": ledger}})
    assert (found["scope"], found["total_tokens"]) == ("unspecified", 9)


def details(kind, given):
    meta = {"mjolnir.dev/provider-details": given, "mjolnir.dev/usage-scope": "turn"}
    found = usage(kind, tokens(1, 1, 2), **meta)
    assert found == usage(kind, tokens(1, 1, 2, _meta=meta))
    assert found["total_tokens"] == 2
    return found.get("provider_details")


@pytest.mark.parametrize(("kind", "priced"), [("acp", True), ("muse", False)])
def test_an_agent_can_give_provider_details(kind, priced):
    given = {
        "modelCalls": 2,
        "apiDurationMs": 0,
        "elapsedMs": 5,
        "costUsdTicks": 2**53 - 1,
        "modelUsage": {"Spark 1.3": tokens(6, 2, 12, cachedReadTokens=4)},
    }
    row = {"total_tokens": 12, "input_tokens": 10, "output_tokens": 2, "cached_read_tokens": 4}
    cost = {"usd_ticks": 2**53 - 1, "usd": "900719.9254740991", "is_partial": False}
    assert details(kind, given) == {
        "model_calls": 2,
        "api_duration_ms": 0,
        "elapsed_ms": 5,
        "model_usage": {"Spark 1.3": {"scope": "turn", **row}},
        **({"cost": cost} if priced else {}),
    }


@pytest.mark.parametrize(
    "given",
    [
        "text",
        {"modelCalls": True, "apiDurationMs": 1.5, "elapsedMs": -1, "costUsdTicks": 2**53},
        {"costUsdTicks": "12", "costIsPartial": True, "unknown": 1},
        {"modelUsage": dict.fromkeys(["", "x" * 257, "a\x1b"], tokens(1, 1, 2))},
        {"modelUsage": {str(number): tokens(1, 1, 2) for number in range(65)}},
        {"modelUsage": {"model": []}},
    ],
)
def test_malformed_details_are_left_out(given):
    assert details("acp", given) is None


@pytest.mark.parametrize("kind", HARNESSES)
def test_counts_that_add_up_to_too_much_are_no_report(kind):
    assert usage(kind, tokens(2**53 - 1, 2**53 - 1, None)) is None
