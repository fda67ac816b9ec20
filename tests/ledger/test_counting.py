"""Each response is counted once, whoever reports it and in whatever order."""

from itertools import permutations

import pytest
from attrs import evolve
from twisted.internet.task import Clock

from mjolnir.config.prices import Price
from mjolnir.model.spend import DOLLAR
from mjolnir.quota.turn_spend import TurnSpend
from tests.support.memory import Journal, result_of
from tests.support.spending import COST, MODEL

ID = "a" * 32


class Managed:
    def __init__(self, accounting, native_id="native", **fields):
        self._journal, self._session = Journal(), accounting.add_session()
        self._session.snapshot = evolve(
            self._session.snapshot, record=evolve(self._session.record, **fields)
        )
        options = [{"key": "model", "label": "Model", "current": MODEL, "choices": []}]
        self._store(0, self._journal("agent_ready", native_id=native_id))
        self._store(0, self._journal("options", options=options))

    def turn(self, began, ended, responses, scope="turn", running_usd=None):
        counts = {"input_tokens": 100, "output_tokens": 20, "total_tokens": 120}
        usage = {"scope": scope, **{name: n * responses for name, n in counts.items()}}
        self._store(began, *self._journal.begun(f"turn{began}"))
        if running_usd:
            cost = {"amount": running_usd, "currency": "USD"}
            self._store(began, self._journal("context", used=1, size=2, cost=cost))
        self._store(ended, self._journal.ended(f"turn{began}", usage=usage))

    def stopped_turn(self, began, *reports):
        """One that reports its spend only while it runs."""
        self._store(began, *self._journal.begun("stopped"))
        for models in reports:
            self._store(began + 1, self._journal("spent", models=models))
        self._store(began + 2, self._journal.ended("stopped"))

    def _store(self, at, *records):
        result_of(self._session.store([{**each, "at": at * 1000} for each in records]))


def test_a_response_that_is_logged_again_counts_at_its_largest(accounting):
    for output in (5, 20, 1):
        accounting.post("s", "r", 10, (100, output, 0, 0, 0))
    assert accounting.costs() == {"s": COST}


@pytest.mark.parametrize("order", list(permutations([("original", 10), ("fork", 90_000)])))
def test_a_copied_response_stays_with_its_original(accounting, order):
    for session, at in order:
        accounting.post(session, "r", at)
    assert (accounting.costs(), accounting.costs("day")) == (
        {"original": COST},
        {"1970-01-01": COST},
    )


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_sub_agents_count_under_their_first_ancestor(accounting, order):
    for n in order:
        accounting.post(f"s{n}", f"r{n}", 10, parent=f"s{n - 1}" if n else None)
    assert accounting.costs() == {"s0": 3 * COST}


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_session_that_is_managed_and_watched_counts_once(accounting, order):
    managed = Managed(accounting)
    steps = [
        lambda: accounting.post("native", "first", 11),
        lambda: accounting.post("native", "stamped late", 20.2),
        lambda: managed.turn(10, 20, responses=2),
    ]
    for done, step in enumerate(order, 1):
        steps[step]()
        assert accounting.costs() == {ID: (2 if 2 in order[:done] else done) * COST}
        assert accounting.chart(False, start=0, end=30 * 86400)["total"] == 0


def test_a_copy_that_is_read_first_does_not_make_a_turn_count_twice(accounting):
    Managed(accounting).turn(10, 20, responses=1)
    accounting.post("copy", "r", 11)
    accounting.post("native", "r", 11)
    assert accounting.costs() == {ID: COST}


def test_gemini_names_its_transcript_by_the_start_of_its_id(accounting):
    Managed(accounting, "0123abcd-ffff", harness_kind="gemini").turn(10, 20, responses=1)
    accounting.post("session-2026-01-01T10-00-0123abcd", "r", 11, agent="gemini-cli")
    assert accounting.costs() == {ID: COST}


def test_an_adopted_session_is_one_row_with_one_figure(accounting):
    accounting.post("native", "by hand", 5)
    managed = Managed(accounting, created_at_ms=8000)
    managed.turn(10, 20, responses=1)
    accounting.post("native", "watched", 11)
    managed.turn(100_000, 100_010, responses=3)  # After a move to another machine.
    assert accounting.costs() == {ID: 5 * COST}
    assert result_of(accounting.ledger.of_sessions([ID]))[ID].cost == 5 * COST
    accounting.clock.advance(100_020)
    assert result_of(accounting.ledger.of_workspace("workspace")).tokens == 360
    assert result_of(accounting.ledger.of_workspace("another")).tokens == 0


def test_a_stopped_turn_keeps_what_its_transcript_showed_at_each_models_price(accounting):
    one, fast = [100, 20, 0, 0, 0], "claude-opus-4-8[fast]"
    Managed(accounting).stopped_turn(10, {MODEL: one}, {MODEL: [200, 40, 0, 0, 0], fast: one})
    accounting.post("by hand", "fast", 10, model=fast)
    costs = accounting.costs()
    assert costs[ID] == 2 * COST + costs["by hand"]
    for name, model in (("a", MODEL), ("b", MODEL), ("c", fast)):
        accounting.post("native", name, 11, model=model)
    assert accounting.costs() == costs


def test_a_running_cost_makes_up_for_a_report_of_one_request(accounting):
    managed = Managed(accounting)
    managed.turn(10, 20, responses=1, scope="last_request", running_usd=2)
    managed.turn(30, 40, responses=1, scope="last_request", running_usd=5)
    assert accounting.costs() == {ID: 5 * DOLLAR}
    for name, at in (("a", 11), ("b", 12)):
        accounting.post("native", name, at, cost=DOLLAR)
    assert (accounting.costs(), accounting.lines("session")[ID].tokens) == ({ID: 5 * DOLLAR}, 360)


def test_the_agents_own_cost_beats_any_price(accounting):
    accounting.post("s", "own", 10, cost=7)
    accounting.post("s", "listed", 10)
    accounting.overrides = {MODEL: Price(10**6, 10**6)}
    assert accounting.costs() == {"s": 7 + 120_000}


def test_subscribers_hear_of_new_spend_only(accounting):
    managed = Managed(accounting)
    TurnSpend(Clock(), accounting.feed, accounting.ledger.changed).start()
    heard = []
    for step in (*[lambda: accounting.post("s", "r", 10)] * 2, lambda: managed.turn(10, 20, 1)):
        waiter = accounting.ledger.changed.wait()
        step()
        heard.append(waiter.called)
    assert heard == [True, False, True]
