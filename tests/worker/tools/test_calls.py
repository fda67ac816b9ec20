from mjolnir.protocol.state import MAX_WAKES, JournalState
from tests.support.workers import seed_from, state_of

SERVERS = [{"name": "notes", "for_agent": True, "tools": [{"name": "add"}]}]


def next_call(link):
    while "call" not in (frame := link.read()):
        pass
    return frame["call"]


def test_a_call_is_sent_to_each_daemon_until_one_answers_and_is_never_journaled(worker):
    link = worker.run(tool_servers=SERVERS)
    prompt = link.prompt('call: add {"text": "hello"}')
    first = next_call(link)
    assert (first["server"], first["tool"], first["arguments"]) == (
        "notes",
        "add",
        {"text": "hello"},
    )
    link = worker.attach()
    assert next_call(link) == first
    link.request("answer", call_id=first["id"], text="full", failed=True)
    link.request("answer", call_id=first["id"], text="again", failed=False)
    assert link.ending(prompt)["text"] == "error: full"
    assert first["id"] not in (worker.directory / "journal").read_text()


def test_git_reaches_a_tool_through_a_script_of_the_launch(worker):
    link = worker.run(
        tool_servers=[{**SERVERS[0], "for_agent": False}],
        scripts={"git/ask": '#!/bin/sh\nexec "$MJ_TOOL" notes add request=- "action=$1"\n'},
        git_config=[("credential.helper", f"!'{worker.directory}/bin/git/ask'")],
    )
    assert link.turn("tools")["text"] == "[]"
    prompt = link.prompt("run: echo url=https://example.invalid | git credential fill")
    call = next_call(link)
    assert call["arguments"]["action"] == "get"
    assert "host=example.invalid" in call["arguments"]["request"]
    link.request("answer", call_id=call["id"], text="username=u\npassword=p\n", failed=False)
    assert "password=p" in link.ending(prompt)["text"]


def test_instructions_go_once_to_each_conversation(worker):
    link = worker.run(instructions="Be brief.")
    assert link.turn("/compact")["text"] == "/compact"
    assert link.turn("one")["text"].split() == ["Be", "brief.", "one"]
    assert link.turn("two")["text"] == "two"
    link.command("clear")
    assert link.turn("three")["text"].split() == ["Be", "brief.", "three"]


def test_mail_stops_waking_at_the_limit_and_waits_for_the_user(worker):
    link = worker.run(seed={**seed_from(), "state": JournalState(wakes=MAX_WAKES - 1).to_json()})
    link.submit("mail", text="last", wake=True)
    link.wait_for("turn_ended")
    assert str(MAX_WAKES) in link.wait_for("notice")["text"]
    link.submit("mail", text="kept", wake=True)
    assert link.turn("hello")["text"].split() == ["kept", "hello"]
    assert state_of(link).wakes == 0


def test_an_agent_without_a_read_only_mode_is_not_run_as_read_only(worker):
    stopped = worker.run(read_only=True).wait_for("agent_stopped", failed=True)
    assert "no read-only mode" in stopped["message"]
