import json
import time
from types import SimpleNamespace

import pytest

from mjolnir.protocol.frames import WireError
from mjolnir.worker.turns.dispatch import seconds_to_retry
from tests.support.workers import state_of, why

QUICK = {"MJ_RETRY_DELAYS_MS": "0, 1, 2"}
SLOW = {"MJ_RETRY_DELAYS_MS": "600000"}
UNFINISHED = "say: The parser is fixed. Now I'll run the tests."
QUESTION = "say: I can't go on until you choose. Which database should I use?"


def attempts(link, prompt):
    """The endings of a prompt and of its retries."""
    endings = [link.ending(prompt)]
    while retry := endings[-1].get("retried_as"):
        endings.append(link.ending(retry))
    return endings


def test_a_transient_failure_is_retried_until_it_passes(worker):
    link = worker.run(environment=QUICK)
    first, second, last = attempts(link, link.prompt("flaky: 2 529"))
    assert why(first) == why(second) == ("failed", "provider_failure")
    assert (why(last), last["text"]) == (("completed", None), "recovered")
    retry = link.records[second["n"] - 2]["command"]
    assert retry["command_id"] == second["retried_as"]
    assert (retry["origin"], retry["attempt"], retry["text"]) == ("retry", 2, "flaky: 2 529")


@pytest.mark.parametrize(
    ("text", "jev", "count"),
    [
        ("flaky: 9 500", True, 4),
        ("say: API Error: 529 Overloaded", True, 4),
        ("flaky: 9 401", True, 1),
        ("flaky: 9 500", False, 1),
    ],
)
def test_the_failure_stands_when_no_retry_is_left(worker, text, jev, count):
    link = worker.run(environment=QUICK, jev=jev)
    endings = attempts(link, link.prompt(text))
    assert [why(each) for each in endings] == [("failed", "provider_failure")] * count


def test_a_retry_holds_what_was_steered_and_warns_of_finished_steps(worker):
    link = worker.run("steering", environment=dict(SLOW))
    link.prompt("tool: go")
    link.wait_for("tool")
    steered = link.prompt("and this")
    link.wait_for("steered")
    (worker.cwd / "go.end").write_text("API Error: 529 Overloaded")
    (worker.cwd / "go").touch()
    retry_id = link.ending(steered)["retried_as"]
    text = next(
        each["command"]["text"]
        for each in link.found("accepted")
        if each["command"]["command_id"] == retry_id
    )
    assert "Do not redo" in text
    assert text.endswith("tool: go\n\nand this")


@pytest.mark.parametrize("kind", ["interrupt", "clear_queue"])
def test_an_armed_retry_goes_first_and_can_be_cancelled(worker, kind):
    link = worker.run(
        environment=SLOW, commands=[{"command_id": "h", "kind": "hold", "purpose": "p"}]
    )
    failing, queued = link.prompt("flaky: 1 503"), link.prompt("say: next")
    link.submit("release", target="h")
    retry = link.ending(failing)["retried_as"]
    assert (state_of(link).queue, state_of(link).retry.attempt) == ([retry, queued], 1)
    link.submit(kind)
    assert why(link.ending(retry)) == ("cancelled", "requested_cancellation")
    assert (link.ending(queued)["text"] == "next") == (kind == "interrupt")
    assert state_of(link).retry is None


def test_a_retry_keeps_its_time_across_a_restart(worker):
    link = worker.run(environment={"MJ_RETRY_DELAYS_MS": "1000"})
    prompt = link.prompt("flaky: 1 503")
    link.wait_for("turn_started")
    link.submit("hold", "h", purpose="test")
    retry = link.ending(prompt)["retried_as"]
    not_before_ms = state_of(link).retry.not_before_ms
    worker.kill()
    link = worker.run()
    link.submit("release", target="h")
    assert link.ending(retry)["text"] == "recovered"
    assert link.wait_for("turn_started", command_id=retry)["at"] >= not_before_ms


def test_unreadable_delays_fail_the_start(worker):
    with pytest.raises(WireError, match="MJ_RETRY_DELAYS_MS"):
        worker.start(environment={"MJ_RETRY_DELAYS_MS": "2s"})


def test_only_the_worker_gives_a_prompt_an_origin(link):
    with pytest.raises(WireError, match="Only the worker"):
        link.submit("prompt", text="hi", origin="retry")


def test_a_reply_can_be_a_question_or_a_quota_stop(link):
    asked = link.turn(QUESTION)
    assert asked["outcome"] == {"kind": "input_required", "stop_reason": "awaiting_input"}
    assert asked["evidence"] == {"kind": "completed", "stop_reason": "end_turn"}
    spent = link.turn("say: You've hit your usage limit. Try again at 5pm.")
    assert why(spent) == ("failed", "quota_limit")
    assert "retried_as" not in spent


@pytest.mark.parametrize("changes", [{"jev": False}, {"harness": "shell"}])
def test_replies_are_not_read_without_jev_or_from_a_shell(worker, changes):
    assert why(worker.run(**changes).turn(QUESTION)) == ("completed", None)


def test_unfinished_work_is_continued_three_times_between_prompts(worker):
    link = worker.run(f"always={UNFINISHED}")
    for _ in range(2):
        ended = link.turn("begin")
        for _ in range(3):
            automatic_prompt = link.records[ended["n"] - 2]["command"]
            assert automatic_prompt["origin"] == "continuation"
            assert automatic_prompt["text"].startswith("[continuation]")
            ended = link.ending(automatic_prompt["command_id"])
        assert not state_of(link).commands


def test_no_continuation_is_sent_when_switched_off_or_before_a_queued_prompt(worker):
    prompts = [
        {"command_id": "a", "kind": "prompt", "text": UNFINISHED},
        {"command_id": "b", "kind": "prompt", "text": "say: Done."},
    ]
    worker.run(commands=prompts).ending("b")
    worker.stop()
    link = worker.run(continuation=False)
    link.turn(UNFINISHED)
    assert len(link.found("accepted")) == 3


def test_a_kimi_usage_limit_has_its_stop_reason(worker):
    error = {"code": -32603, "message": "403 You've reached your usage limit for this cycle."}
    ended = worker.run(harness="kimi").turn(f"reply: {json.dumps({'error': error})}")
    assert (why(ended), ended["outcome"]["stop_reason"]) == (
        ("failed", "quota_limit"),
        "QuotaLimit",
    )


@pytest.mark.parametrize(("ahead", "waits"), [(-1, False), (19, True), (3600, False)])
def test_a_retry_waits_no_longer_than_its_delay_if_the_clock_is_set_back(ahead, waits):
    state = SimpleNamespace(retry=SimpleNamespace(not_before_ms=(time.time() + ahead) * 1000))
    assert bool(seconds_to_retry(state, [2000, 20_000])) == waits
