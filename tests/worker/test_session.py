import pytest

from mjolnir.protocol.frames import WireError
from mjolnir.protocol.state import MAX_QUEUED_PROMPTS
from tests.support.workers import is_running, state_of, why


def test_a_turn_is_accepted_started_and_ended(link):
    ordinal = link.request("submit", command_id="a", kind="prompt", text="say: hi")["ordinal"]
    ended = link.ending("a")
    types = [record["type"] for record in link.records[ordinal - 1 :]]
    assert types == ["accepted", "turn_started", "text", "turn_ended"]
    assert ended["outcome"] == {"kind": "completed", "stop_reason": "end_turn"}
    assert ended["evidence"] == {"kind": "completed", "stop_reason": "end_turn"}
    assert ended["usage"]["total_tokens"] == 120


def test_prompts_run_one_at_a_time_in_order(link):
    prompts = [link.prompt(f"say: {number}") for number in range(5)]
    assert [link.ending(prompt)["text"] for prompt in prompts] == list("01234")
    edges = [record["type"] for record in link.records if record["type"].startswith("turn_")]
    assert edges == ["turn_started", "turn_ended"] * 5


def test_a_retry_returns_the_first_ordinal_and_another_body_is_refused(link):
    first = link.request("submit", command_id="a", kind="prompt", text="say: once")
    link.ending("a")
    assert link.request("submit", text="say: once", kind="prompt", command_id="a") == first
    with pytest.raises(WireError) as refusal:
        link.prompt("say: other", "a")
    assert refusal.value.code == "refused"
    assert link.turn("recall")["text"] == "say: once | recall"


def test_a_retried_interrupt_spares_a_later_turn(worker, link):
    link.submit("interrupt", "i")
    prompt = link.prompt("until: go")
    link.submit("interrupt", "i")
    (worker.cwd / "go").touch()
    assert why(link.ending(prompt)) == ("completed", None)


def test_a_malformed_command_leaves_no_record(link):
    before = state_of(link)
    for command in (
        {"kind": "prompt", "text": "no id"},
        {"command_id": "a", "kind": ["prompt"]},
        {"command_id": "a", "kind": "prompt", "text": ""},
        {"command_id": "a", "kind": "prompt", "text": 7},
        {"command_id": "a", "kind": "hold", "purpose": "p", "park": "yes"},
    ):
        with pytest.raises(WireError) as refusal:
            link.request("submit", **command)
        assert refusal.value.code == "invalid"
    assert state_of(link) == before


def test_an_interrupt_cancels_the_turn_and_the_queue_goes_on(link):
    running, queued = link.prompt("until: never"), link.prompt("say: next")
    interrupt = link.submit("interrupt")
    assert why(link.ending(running)) == ("cancelled", "requested_cancellation")
    assert link.wait_for("command_ended", command_id=interrupt)["outcome"] == "succeeded"
    assert link.ending(queued)["text"] == "next"


def test_clearing_the_queue_spares_the_running_turn(worker, link):
    running, queued = link.prompt("until: go"), link.prompt("say: never")
    link.submit("clear_queue")
    (worker.cwd / "go").touch()
    assert why(link.ending(queued)) == ("cancelled", "requested_cancellation")
    assert why(link.ending(running)) == ("completed", None)
    assert not link.found("turn_started", command_id=queued)
    assert not state_of(link).commands


def test_a_full_queue_refuses_a_prompt_and_takes_it_later(worker):
    hold = {"command_id": "h", "kind": "hold", "purpose": "test"}
    prompts = [
        {"command_id": str(number), "kind": "prompt", "text": "say: hi"}
        for number in range(MAX_QUEUED_PROMPTS)
    ]
    link = worker.run(commands=[hold, *prompts])
    with pytest.raises(WireError, match="already queued") as refusal:
        link.prompt("say: late", "late")
    assert refusal.value.code == "refused"
    link.submit("clear_queue")
    link.submit("release", target="h")
    assert link.ending(link.prompt("say: late", "late"))["text"] == "late"


def test_dispatch_waits_for_every_gate(link):
    barrier, hold = link.submit("barrier", purpose="a"), link.submit("hold", purpose="b")
    prompt = link.prompt("say: through")
    link.submit("release", target=barrier)
    assert state_of(link).queue == [prompt]
    with pytest.raises(WireError, match="kind prompt cannot be released"):
        link.submit("release", target=prompt)
    link.submit("release", target=hold)
    link.submit("release", target=hold)
    assert link.ending(prompt)["text"] == "through"
    assert [record["outcome"] for record in link.found("command_ended")] == ["succeeded"] * 5


@pytest.mark.parametrize("replaced", [False, True])
def test_a_barrier_lapses_with_its_link_and_a_hold_does_not(worker, link, replaced):
    barrier, hold = link.submit("barrier", purpose="a"), link.submit("hold", purpose="b")
    if not replaced:
        link.close()
    link = worker.attach()
    lapsed = link.wait_for("command_ended", command_id=barrier)
    assert (lapsed["outcome"], lapsed["reason"]) == ("cancelled", "controller_disconnected")
    assert state_of(link).gates == [hold]


def test_parking_stops_the_agent_and_releasing_brings_back_its_conversation(link):
    child = int(link.turn("run: setsid sleep 60 >/dev/null 2>&1 & echo $!")["text"])
    running, queued = link.prompt("until: never"), link.prompt("recall")
    hold = link.submit("hold", purpose="suspend", park=True)
    stopped = link.wait_for("agent_stopped", reason="runtime_stopped", failed=False)
    assert why(link.ending(running)) == ("cancelled", "requested_cancellation")
    assert not any(map(is_running, [child, link.wait_for("agent_ready")["pid"]]))
    assert (state_of(link).agent, state_of(link).ordinal) == ("stopped", stopped["n"])
    link.submit("release", target=hold)
    assert link.ending(queued)["text"].endswith("until: never | recall")


def test_a_worker_that_starts_parked_does_not_start_the_agent(worker, link):
    hold = link.submit("hold", purpose="suspend", park=True)
    parked = link.wait_for("agent_stopped")["n"]
    worker.kill()
    link = worker.run()
    link.wait_for("agent_stopped", after=parked)
    assert not link.found("agent_ready", after=parked)
    link.submit("release", target=hold)
    assert link.turn("say: back")["text"] == "back"


def test_parking_cuts_a_start_short(worker):
    link = worker.run("hang-on=session/new")
    prompt = link.prompt("say: kept")
    link.submit("hold", purpose="suspend", park=True)
    assert not link.wait_for("agent_stopped")["failed"]
    assert state_of(link).queue == [prompt]


def test_a_restart_closes_what_died_with_the_worker_and_keeps_the_rest(worker, link):
    link.turn("say: earlier")
    running, queued = link.prompt("permit"), link.prompt("recall")
    asked = link.wait_for("asked")["request"]["id"]
    barrier, hold = link.submit("barrier", purpose="a"), link.submit("hold", purpose="b")
    worker.kill()
    link = worker.run()
    assert why(link.ending(running)) == ("interrupted", "worker_restarted")
    assert link.wait_for("answered", elicitation_id=asked)["action"] == "cleared"
    assert link.wait_for("command_ended", command_id=barrier)["reason"] == "owner_lost_on_restart"
    assert list(state_of(link).commands) == [queued, hold]
    link.submit("release", target=hold)
    assert link.ending(queued)["text"] == "say: earlier | recall"
    assert len(link.found("turn_started", command_id=running)) == 1


def test_a_launchs_commands_run_once_however_often_it_is_launched(worker):
    first = {"command_id": "first", "kind": "prompt", "text": "say: once"}
    worker.run(commands=[first]).ending("first")
    worker.stop()
    assert worker.run().turn("recall")["text"] == "say: once | recall"


def test_a_failed_start_behind_a_hold_keeps_the_queue(worker):
    hold = {"command_id": "h", "kind": "hold", "purpose": "resume"}
    prompt = {"command_id": "p", "kind": "prompt", "text": "say: kept"}
    link = worker.run("refuse=session/new", commands=[hold, prompt])
    link.wait_for("agent_stopped", failed=True)
    assert (state_of(link).agent, state_of(link).queue) == ("failed", ["p"])
    link.submit("release", target="h")
    assert why(link.ending("p")) == ("rejected", "startup_failed")
