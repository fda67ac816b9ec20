import json

import pytest

from mjolnir.protocol.frames import WireError
from mjolnir.protocol.state import JournalState, fold
from tests.support.workers import state_of, why


def react(worker, link, script):
    """End the watched task, and return the id of the turn that the agent begins over it."""
    ended = link.turn("watch: done")
    (worker.cwd / "script").write_text(script)
    (worker.cwd / "script").rename(worker.cwd / "done")
    return link.wait_for("turn_started", after=ended["n"])["command_id"]


@pytest.mark.parametrize(("harness", "known"), [("claude", True), ("acp", None), ("shell", None)])
def test_only_an_agent_that_reports_tasks_is_asked_to(worker, harness, known):
    link = worker.run(harness=harness)
    assert ("asyncTasks" in link.turn("requests")["text"]) == bool(known)
    assert state_of(link).tasks_known is known


def test_a_task_is_listed_until_it_ends(worker, link):
    link.turn("task: done")
    (task,) = state_of(link).tasks
    assert (task["command"], task["can_stop"]) == ("wait for done", True)
    (worker.cwd / "done").touch()
    link.wait_for("tasks", tasks=[])


def test_a_task_can_be_stopped_once(link):
    link.turn("task: never")
    task_id = state_of(link).tasks[0]["id"]
    assert link.command("stop_task", task_id=task_id)["outcome"] == "succeeded"
    link.wait_for("tasks", tasks=[])
    with pytest.raises(WireError) as refusal:
        link.submit("stop_task", task_id=task_id)
    assert refusal.value.code == "refused"


def test_a_stop_that_the_agent_does_not_make_fails(link):
    spawned = {"sessionUpdate": "async_task_spawned", "asyncTaskId": "a", "canStop": True}
    link.turn(f"updates: {json.dumps([spawned, {**spawned, 'asyncTaskId': 'b', 'canStop': 0}])}")
    assert link.command("stop_task", task_id="a")["outcome"] == "failed"
    with pytest.raises(WireError, match="cannot be stopped"):
        link.submit("stop_task", task_id="b")


@pytest.mark.parametrize("ending", [{"kind": "prompt", "text": "crash"}, {"kind": "clear"}])
def test_tasks_end_with_their_agent_or_conversation(link, ending):
    link.turn("task: never")
    link.submit(**ending)
    link.wait_for("tasks", tasks=[])


def test_the_agents_own_turn_is_a_real_one_with_no_settled_moment_before_it(worker, link):
    own = react(worker, link, "say: It passed.")
    ended = link.ending(own)
    assert (why(ended), ended["text"]) == (("completed", None), "It passed.")
    command = link.found("accepted")[-1]["command"]
    assert (command["origin"], command["text"]) == ("agent", "A task ended.")
    state, busy = JournalState(), []
    for record in link.records[: ended["n"] - 1]:
        state = fold(state, record)
        busy.append(bool(state.commands or state.tasks))
    assert busy == sorted(busy)
    assert not state_of(link).tasks


def test_prompts_wait_for_the_agents_own_turn_which_can_be_interrupted(worker, link):
    own = react(worker, link, "until: never")
    queued = link.prompt("say: mine")
    assert state_of(link).queue == [queued]
    link.submit("interrupt")
    assert why(link.ending(own)) == ("cancelled", "requested_cancellation")
    assert link.ending(queued)["text"] == "mine"
    assert not link.found("agent_stopped")


def test_an_own_turn_that_fails_is_a_failure(worker, link):
    assert why(link.ending(react(worker, link, "flaky: 1 401"))) == ("failed", "provider_failure")


def test_an_own_turn_announced_during_ours_follows_it(link):
    spawned = {"sessionUpdate": "async_task_spawned", "asyncTaskId": "t", "taskType": "turn"}
    ended = link.turn(f"updates: {json.dumps([spawned])}")
    assert state_of(link).turn.position == ended["n"] + 2
