import json

import pytest

from mjolnir.model.quota import Quota, QuotaWindow
from mjolnir.model.tokens import Tokens
from mjolnir.monitor import events as e
from mjolnir.monitor.reading import (
    Autonomy,
    CacheProfile,
    Reading,
    Span,
    Surroundings,
    fold,
    metrics_of,
)
from tests.support.following import NOW, FlatPrices


def after(*news):
    return fold(Reading(), news, NOW, FlatPrices())


def metrics(*news, now=NOW, **around):
    return metrics_of(after(*news), now, FlatPrices(), Surroundings(**around))


def marker(total, completed, at=NOW, **more):
    fields = {"total_rounds": total, "completed_rounds": completed, **more}
    return e.Said(f"On it. <!-- {json.dumps({'marker': 'irrlicht-eta', **fields})} -->", at=at)


def test_what_is_absent_at_first():
    absent = {"agent_version", "execution_confidence", "tasks", "rate_limit", "session_error"}
    assert absent.isdisjoint(metrics())
    assert metrics()["pressure_level"] == "unknown"


def test_time_is_counted_from_the_first_record():
    assert metrics(e.Described(at=NOW - 90), e.Prompted(at=NOW))["elapsed_seconds"] == 90


@pytest.mark.parametrize(
    ("tokens", "level"), [(599, "safe"), (600, "caution"), (800, "warning"), (900, "critical")]
)
def test_pressure_uses_the_window_in_the_transcript(tokens, level):
    described = e.Described(model="m", context_tokens=tokens, context_window=1000)
    assert metrics(described)["pressure_level"] == level


@pytest.mark.parametrize(
    ("model", "name", "window"),
    [
        ("claude-opus-4-6[1m]", "claude-opus-4-6", 1_000_000),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5", 200_000),
        ("claude-sonnet-4-20250514", "claude-4-sonnet", 200_000),
        ("claude-haiku-4.5", "claude-haiku-4.5", 200_000),
        ("unknown-20260101", "unknown", 0),
    ],
)
def test_model_names_and_windows(model, name, window):
    shown = metrics(e.Described(model=model, context_tokens=5))
    assert (shown["model_name"], shown["context_window"]) == (name, window)
    assert shown["context_window_unknown"] == (shown["pressure_level"] == "unknown") == (not window)


def test_each_response_is_priced_alone_unless_the_agent_prices_it():
    shown = metrics(
        e.Used("1", Tokens(150_000), "m"),
        e.Used("2", Tokens(150_000), "m"),
        e.Used("3", Tokens(150_000), "unknown"),
        e.Used("4", Tokens(150_000), "m"),
        e.Used("4", Tokens(150_000), "m", cost_usd=0.01),
    )
    assert (shown["estimated_cost_usd"], shown["cum_input_tokens"]) == (0.31, 600_000)


def test_confidence_is_the_same_after_one_long_fold_as_after_many_short_ones():
    news = [e.Said(f"{'Not sure. ' * (n % 7 == 0)}Step {n} is done.") for n in range(300)]
    reading = Reading()
    for event in news:
        reading = fold(reading, [event], NOW, FlatPrices())
    assert 0 < after(*news).speech.confidence.score == reading.speech.confidence.score < 100
    assert after(*news, e.Restarted()).speech.confidence.score is None


def test_a_mixed_session_takes_the_weaker_carbon_tier():
    gemini, other = e.Used("1", Tokens(400, 600), "gemini-3"), e.Used("2", Tokens(1000), "gpt")
    shown = [metrics(gemini), metrics(gemini, other)]
    assert [each["estimated_co2_grams"] for each in shown] == [0.03, 0.1887]
    assert [each["co2_tier"] for each in shown] == ["provider_disclosed", "fallback"]


@pytest.mark.parametrize(
    ("messages", "score"),
    [
        (["word " * 118 + "Not\nsure."], 63),
        (["word " * 116 + "not sure " * 2], 25),
        (["not sure " * 30], 0),
        (["not sure " * 15, *(f"{n} " * 30 for n in range(10))], 93),
        (["Use `maybe`.\n```\nnot sure\n```\nIt is mighty."], 100),
        (["I'm not sure if you want tests."], 100),
        (["```\nonly code\n```"], None),
    ],
)
def test_confidence(messages, score):
    shown = metrics(*map(e.Said, messages))
    assert shown.get("execution_confidence") == score
    assert shown["execution_confidence_low"] == (score in (0, 25))
    assert bool(shown["execution_confidence_tooltip"]) == (score is not None)


def test_headlines():
    shown = metrics(
        e.Prompted("Move the parser to its own package.\nKeep the tests."),
        e.Said("Moved. " * 50 + "**Should I delete the old one?** It is unused."),
        e.TurnFinished(),
    )
    assert shown["task_summary"] == "Move the parser to its own package. Keep the tests."
    assert shown["intent_headline"] == "Move the parser to its own package."
    assert shown["question_headline"] == "Move the parser to its: Should I delete the old one?"
    assert len(shown["last_assistant_text"]) == 201


def test_the_eta_blends_the_measured_pace_with_the_assumed():
    shown = metrics(marker(5, 0, NOW - 120), marker(5, 2, risk="low"), marker(101, 3), marker(2, 3))
    assert shown["task_completion_eta"] == NOW + 3 * (2 * 240 + 120) / 4
    estimate = {"total_rounds": 5, "completed_rounds": 2, "updated_at": NOW, "source": "marker"}
    assert shown["task_estimate"] == {**estimate, "risk": "low"}
    assert shown["last_assistant_text"] == "On it."
    assert "task_estimate" not in metrics(marker(5, 1), e.Prompted())


def test_a_newer_task_list_replaces_a_stale_marker():
    news = marker(5, 1), e.TasksListed((e.ListedStep("1", "Read"),), at=NOW + 1)
    sources = [metrics(*news, now=NOW + age)["task_estimate"]["source"] for age in (179, 180)]
    assert sources == ["marker", "tasks"]


def test_sub_agents_give_an_estimate_and_are_not_counted_twice():
    calls = [e.ToolOpened(call, "Agent") for call in "abc"]
    shown = metrics(*calls, busy_children=[after(marker(2, 1)), after(marker(3, 0))])
    assert shown["task_estimate"].items() >= {"total_rounds": 5, "source": "subagents"}.items()
    assert (shown["task_completion_eta"], shown["open_subagents"]) == (NOW + 720, 1)


@pytest.mark.parametrize(
    ("percents", "resets_at", "eta"),
    [
        ([10, 20], 9000, 1540),
        ([10, 20, 20], 9000, 1540),
        ([90, 10, 20], 9000, 1600),
        ([10, 20], 1500, None),
        ([10, 10], 9000, None),
    ],
)
def test_quota_forecast(percents, resets_at, eta):
    samples = [
        Quota((QuotaWindow(1, 10080), QuotaWindow(used, 300, resets_at)), 1000 + 60 * minute)
        for minute, used in enumerate(percents)
    ]
    assert metrics(*map(e.QuotaRead, samples)).get("rate_limit_forecast_eta") == eta


def turns(*cache_writes):
    for number, written in enumerate(cache_writes):
        yield from (
            e.Prompted(),
            e.Used(str(number), Tokens(cache_write_1h=written)),
            e.TurnFinished(),
        )


@pytest.mark.parametrize(
    ("written", "percent"), [([4400] * 3, 340), ([4400] * 2, 0), ([1400, 1400, 90_000], 0)]
)
def test_cache_bloat(written, percent):
    peers = [after(*turns(*[mean] * 3)).cache_profile for mean in (500, 1000, 3000, 4000, 5000)]
    shown = metrics(*turns(*written), peers=peers)
    assert shown["cache_bloat_percent"] == percent
    assert shown["cache_bloat"] == bool(shown["cache_bloat_explanation"]) == bool(percent)


def test_cache_bloat_blames_a_version():
    peers = [CacheProfile(1000, "2.1.9"), CacheProfile(20_000, "2.1.10")]
    tooltip = metrics(*turns(*[20_000] * 3), peers=peers)["cache_bloat_tooltip"]
    assert tooltip == "Version 2.1.10 writes 19,000 more cache tokens a turn than 2.1.9"


@pytest.mark.parametrize(
    ("states", "spans"),
    [
        ({20: "waiting"}, [Span(1, 20, True, "waiting")]),
        ({20: "ready", 29: "working", 40: "error"}, [Span(1, 40, True, "error")]),
        ({20: "ready", 25: "ready", 30: "ready"}, [Span(1, 20, True, "ready")]),
        (
            {20: "ready", 31: "working", 40: "gone"},
            [Span(1, 20, True, "ready"), Span(31, 40, False, "gone")],
        ),
    ],
)
def test_autonomy_spans(states, spans):
    autonomy, _ = Autonomy().after("working", 1, is_discovered=True)
    assert autonomy.fields() == {"autonomy_span_start": 1, "autonomy_span_start_lower_bound": True}
    closed = []
    for at, state in states.items():
        autonomy, span = autonomy.after(state, at)
        closed += [span] if span else []
    assert (closed, autonomy.fields()) == (spans, {})
