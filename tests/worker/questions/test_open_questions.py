import json
import os
import signal

import pytest

from mjolnir.protocol.frames import WireError


def asked(link, prompt):
    link.catch_up()
    after = link.cursor
    command_id = link.prompt(prompt)
    return command_id, link.wait_for("asked", after=after)["request"]


def form(**properties):
    params = {"mode": "form", "message": "?", "requestedSchema": {"properties": properties}}
    return f"request: {json.dumps(['elicitation/create', params])}"


def refusal(link, **params):
    with pytest.raises(WireError) as refused:
        link.request("respond", **params)
    return refused.value.code


def test_an_answer_is_checked_and_then_reaches_the_agent(link):
    prompt, request = asked(link, "ask")
    name = {"id": "name", "title": "name", "required": True, "secret": False, "kind": "text"}
    assert request == {"id": request["id"], "message": "Who?", "fields": [name]}
    answer = {"elicitation_id": request["id"], "action": "accept"}
    assert refusal(link, **answer, content={"name": 1}) == "invalid"
    assert refusal(link, elicitation_id=["other"], action="cancel") == "unknown"
    link.request("respond", **answer, content={"name": "you"})
    assert link.ending(prompt)["text"] == "hello you"
    assert link.wait_for("answered", **answer)["answer"] == "you"
    assert refusal(link, **answer, content={"name": "again"}) == "unknown"


def test_a_permission_request_is_put_to_the_user(link):
    for action, chosen in (("accept", "allow"), ("decline", "deny"), ("cancel", "cancelled")):
        prompt, request = asked(link, "permit")
        assert request["id"].startswith("tool-permission-")
        link.request("respond", elicitation_id=request["id"], action=action)
        assert link.ending(prompt)["text"] == chosen


def test_a_permission_request_is_merged_with_the_call_that_it_updates(link):
    diff = {"type": "diff", "path": "/home/a/.bashrc", "oldText": None, "newText": "export A=1\n"}
    call = {"toolCallId": "c", "title": "Editing files", "kind": "edit", "content": [diff]}
    update = {"toolCallId": "c", "title": "Edit", "content": []}
    params = {"toolCall": update, "options": [{"optionId": "yes", "kind": "allow_once"}]}
    steps = [
        f"updates: {json.dumps([{'sessionUpdate': 'tool_call', **call}])}",
        f"request: {json.dumps(['session/request_permission', params])}",
    ]
    _, request = asked(link, f"steps: {json.dumps(steps)}")
    assert request["message"] == "Edit: /home/a/.bashrc"
    assert request["description"].endswith("--- /dev/null\n+++ /home/a/.bashrc\n+export A=1")


def test_an_unconstrained_worker_grants_permissions_but_still_asks_questions(worker):
    link = worker.run(unconstrained=True)
    assert link.turn("permit")["text"] == "allow"
    assert not link.found("asked")
    assert asked(link, "ask")[1]["message"] == "Who?"


def test_an_interrupt_answers_open_requests_as_cancelled(link):
    prompt, request = asked(link, "permit")
    link.submit("interrupt")
    ended = link.ending(prompt)
    assert (ended["outcome"]["kind"], ended["text"]) == ("cancelled", "cancelled")
    assert link.wait_for("answered", elicitation_id=request["id"])["action"] == "cleared"


def test_a_withdrawn_request_is_cleared_and_closed(link):
    assert json.loads(link.turn("withdraw")["text"])["error"]["code"] == -32800
    assert link.wait_for("answered")["action"] == "cleared"


def test_work_after_the_turn_is_stored_and_can_ask(worker, link):
    ended = link.turn("later: go")
    (worker.cwd / "go").touch()
    link.wait_for("text", after=ended["n"], text="later ")
    request = link.wait_for("asked")["request"]
    link.request("respond", elicitation_id=request["id"], action="accept")
    assert link.wait_for("text", text="allow")["n"] > ended["n"]


def test_a_dead_agents_requests_are_cleared_and_their_ids_not_reused(worker, link):
    prompt, first = asked(link, "permit")
    os.kill(link.wait_for("agent_ready")["pid"], signal.SIGKILL)
    assert "signal 9" in link.ending(prompt)["outcome"]["message"]
    assert link.found("answered", elicitation_id=first["id"], action="cleared")
    assert asked(link, "permit")[1]["id"] != first["id"]


def test_a_form_that_cannot_be_shown_is_refused_with_a_notice(link):
    reply = json.loads(link.turn(form(nested={"type": "object"}))["text"])
    assert reply["error"]["code"] == -32602
    assert "'nested'" in link.wait_for("notice")["text"]


def test_a_pattern_that_backtracks_for_ever_does_not_wedge_the_worker(link):
    prompt, request = asked(link, form(word={"type": "string", "pattern": "^(a+)+$"}))
    answer = {"elicitation_id": request["id"], "action": "accept"}
    assert refusal(link, **answer, content={"word": "a" * 60 + "b"}) == "invalid"
    link.request("respond", **answer, content={"word": "aa"})
    assert json.loads(link.ending(prompt)["text"])["result"]["content"] == {"word": "aa"}
