import pytest

from tests.support.workers import state_of, why


def begin(worker, quirks, text="until: go", **changes):
    link = worker.run(quirks, **changes)
    host = link.prompt(text)
    link.wait_for("turn_started", command_id=host)
    return link, host


def test_steered_prompts_end_right_after_their_host_and_as_it_does(worker):
    link, host = begin(worker, "steering")
    steered = [link.prompt("one"), link.prompt("two")]
    assert link.wait_for("steered", command_id=steered[1])["into"] == host
    assert state_of(link).queue == []
    (worker.cwd / "go").touch()
    ended = link.ending(host)
    assert ended["text"].replace("waiting ", "") == "(steered: one)(steered: two)done"
    for offset, command_id in enumerate(steered, 1):
        own = link.ending(command_id)
        assert (own["n"], own["steered_into"]) == (ended["n"] + offset, host)
        assert (own["outcome"], own["evidence"]) == (ended["outcome"], ended["evidence"])
        assert "usage" not in own
    assert not state_of(link).commands


@pytest.mark.parametrize("obstacle", ["unsupported", "queue", "slash", "hold", "clear"])
def test_a_prompt_that_may_not_be_steered_gets_its_own_turn(worker, obstacle):
    link, _ = begin(worker, "" if obstacle == "unsupported" else "steering")
    if obstacle in ("hold", "clear"):
        link.submit(obstacle, "obstacle", purpose="test")
    text = "/help" if obstacle == "slash" else "plain"
    prompt = link.submit("prompt", text=text, queue=obstacle == "queue")
    (worker.cwd / "go").touch()
    if obstacle == "hold":
        link.wait_for("turn_ended")
        link.submit("release", target="obstacle")
    assert link.ending(prompt)["text"] == text
    assert not link.found("steering")


@pytest.mark.parametrize(
    "quirks", ["steering=promptRequired", "steering=-32601", "steering=promptRequired,steer-late"]
)
def test_a_prompt_that_was_not_taken_keeps_its_place(worker, quirks):
    link, _ = begin(worker, quirks)
    first = link.prompt("say: first")
    second = link.submit("prompt", text="recall", queue=True)
    link.wait_for("unsteered", command_id=first)
    (worker.cwd / "go").touch()
    assert link.ending(second)["text"] == "until: go | say: first | recall"
    assert len(link.found("steering")) == 1


def test_the_turns_end_waits_for_the_answer_to_steering(worker):
    link, host = begin(worker, "steering,steer-late")
    ended = link.turn("just in time")
    assert (why(ended), ended["steered_into"]) == (("completed", None), host)
    assert link.wait_for("steered")["n"] < link.ending(host)["n"]


@pytest.mark.parametrize("answer", ["never", "-32603", "startedNewTurn"])
def test_a_prompt_in_doubt_is_neither_a_success_nor_sent_again(worker, answer):
    environment = {"MJ_AGENT_CANCEL_TIMEOUT_MS": "100"}
    link, host = begin(worker, f"steering={answer},steer-late", environment=environment)
    assert why(link.turn("maybe")) == ("interrupted", "runtime_failure")
    assert why(link.ending(host)) == ("completed", None)
    assert link.turn("recall")["text"] == "until: go | recall"


def test_an_interrupt_cancels_what_was_steered_too(worker):
    link, _ = begin(worker, "steering")
    steered = link.prompt("also this")
    link.wait_for("steered")
    link.submit("clear_queue")
    link.submit("interrupt")
    ended = link.ending(steered)
    assert why(ended) == ("cancelled", "requested_cancellation")
    assert "steered_into" in ended


@pytest.mark.parametrize(
    ("quirks", "sign"), [("steering", "steered"), ("steering=never", "steering")]
)
def test_nothing_steered_is_sent_again_after_a_crash(worker, quirks, sign):
    link, host = begin(worker, quirks)
    steered = link.prompt("also this")
    link.wait_for(sign)
    worker.kill()
    link = worker.run()
    ended = link.ending(steered)
    assert why(ended) == ("interrupted", "worker_restarted")
    assert ended["n"] == link.ending(host)["n"] + 1
    assert not state_of(link).commands
