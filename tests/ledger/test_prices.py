from datetime import UTC, datetime

import pytest
from twisted.internet.defer import maybeDeferred
from twisted.internet.task import Clock

from mjolnir.config.prices import Price, microdollars
from mjolnir.ledger.prices import Prices, PriceTable
from mjolnir.ledger.rates import share
from mjolnir.model.spend import DOLLAR
from mjolnir.model.tokens import Tokens


def prices(**overrides):
    return Prices(Clock(), maybeDeferred, lambda: overrides)


@pytest.mark.parametrize(
    "model",
    [
        "claude-sonnet-4-5",
        "claude-sonnet-4-5-20250929",
        "Claude-Sonnet-4-5[1m]",
        "anthropic/claude-sonnet-4-5",
        "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    ],
)
def test_a_model_is_priced_however_it_is_spelt(model):
    assert prices().cost(model, Tokens(1000, 100, 10_000)) == 3_000_000 + 1_500_000 + 3_000_000


def test_a_cache_write_for_an_hour_costs_more():
    assert prices().cost("claude-sonnet-4-5", Tokens(cache_write_5m=1000)) == 3_750_000
    assert prices().cost("claude-sonnet-4-5", Tokens(cache_write_1h=1000)) == 6_000_000


def test_a_long_prompt_raises_the_price_of_the_whole_response():
    assert prices().cost("gemini-2.5-pro", Tokens(200_000, 1000)) == 260_000_000
    assert prices().cost("gemini-2.5-pro", Tokens(200_001, 1000)) == 515_002_500


def test_a_response_has_the_price_of_its_day():
    before, after = (datetime(2025, month, 1, tzinfo=UTC).timestamp() for month in (5, 7))
    assert [PriceTable({}).rates("o3", at).input for at in (before, after)] == [10**7, 2 * 10**6]


@pytest.mark.parametrize("model", ["", "<synthetic>", "default", "claude-next", "a/b/c"])
def test_an_unknown_model_is_unpriced(model):
    assert prices().cost(model, Tokens(5, 5)) is None
    assert prices().context_window(model) is None


def test_the_configuration_comes_first():
    price = Price(microdollars(0.1), microdollars(2), context_window=8000)
    listed = prices(mine=price, o3=price)
    million = Tokens(output=10**6, cache_read=10**6)
    assert listed.cost("local/Mine-20260101", million) == 2.1 * DOLLAR
    assert listed.cost("o3", million) == 2.1 * DOLLAR
    assert listed.context_window("mine") == 8000


def test_context_windows():
    assert prices().context_window("claude-haiku-4-5") == 200_000
    assert prices().context_window("claude-haiku-4-5[1m]") == 1_000_000


def test_a_shared_cost_loses_nothing():
    assert share(10, (1, 1, 1, 0)) == (3, 4, 3, 0)
    assert share(10, (0, 0, 0, 0)) == (0, 10, 0, 0)


@pytest.mark.parametrize(
    ("model", "times"), [("claude-opus-4-8[fast]", 2), ("gpt-5.5[priority]", 2.5)]
)
def test_a_faster_tier_costs_more(model, times):
    at = int(datetime(2026, 12, 1, tzinfo=UTC).timestamp())
    fast, usual = (
        sum(PriceTable({}).rates(each, at).costs((1000, 100, 10_000, 0, 0), True))
        for each in (model, model.partition("[")[0])
    )
    assert fast == times * usual


@pytest.mark.parametrize("model", ["ollama/deepseek-r1:8b", "lmstudio/gpt-oss-20b", "qwen3:8b"])
def test_a_model_on_the_persons_own_machine_is_free(model):
    assert prices().cost(model, Tokens(1000, 100)) == 0


def test_a_fast_mode_that_has_no_listed_price_is_unpriced_until_it_is_given_one():
    model, tokens = "claude-opus-4-6[fast]", Tokens(output=10**6)
    assert prices().cost(model, tokens) is None
    given = prices(**{model: Price(microdollars(30), microdollars(150))})
    assert given.cost(model, tokens) == 150 * DOLLAR
    assert given.cost("claude-opus-4-6", tokens) == prices().cost("claude-opus-4-6", tokens)
