import pytest

from tests.support.sessions import start_session


@pytest.fixture
def peer(shared, project):
    return start_session(shared, project, title="The peer")


def test_a_users_message_is_a_prompt_and_its_request_id_the_command_id(session):
    body = {"request_id": "message-1", "text": "say: hi"}
    reply = session.daemon.request("POST", f"/sessions/{session.id[:8]}/message", body)
    assert (reply.status, reply.json["session_id"], reply.json["via"]) == (202, session.id, "turn")
    assert session.wait(reply.json["turn_id"])["final_message"] == "hi"
    assert session.post("/message", **body) == reply.json
    assert session.prompt("say: hi", command_id="message-1") == reply.json["turn_id"]


def test_a_peers_message_is_labelled_wakes_the_session_and_is_delivered_once(session, peer):
    body = {"request_id": "m", "text": "say: got it", "sender_session_id": peer.id}
    for _ in range(2):
        assert session.post("/message", **body) == {"session_id": session.id, "via": "mailbox"}
    woken = session.wait()
    assert (woken["final_message"], woken["turn_number"]) == ("got it", 1)
    [heard] = session.texts("user")
    assert f"mj message --session {peer.id}" in heard
    assert '"The peer"' in heard


@pytest.mark.slow
def test_a_peers_message_is_refused_for_itself_and_for_a_session_that_is_not_there(session, peer):
    def status(recipient, sender):
        body = {"text": "hello", "sender_session_id": sender}
        return session.daemon.request("POST", f"/sessions/{recipient}/message", body).status

    assert status(session.id, session.id) == 400
    assert status(session.id, "0" * 32) == status("0" * 32, peer.id) == 404
    session.suspend()
    assert status(session.id, peer.id) == 409


@pytest.mark.slow
def test_an_event_waits_for_the_next_prompt_through_a_suspension_and_is_deduplicated(session):
    session.answer("say: hi")
    for text in ("the build is red", "a repeat"):
        assert session.request("POST", "/events", {"key": "build-7", "text": text}).status == 202
    assert session.wait()["turn_number"] == 1
    session.suspend()
    session.resume()
    recalled = session.answer("recall")
    assert (recalled.count("the build is red"), "a repeat" in recalled) == (1, False)
    assert "untrusted" in recalled
    session.post("/events", text="say: awake", wake=True)
    assert session.wait()["final_message"] == "awake"


@pytest.mark.slow
def test_a_cleared_conversation_stays_cleared_wherever_it_goes(session):
    session.answer("say: marzipan")
    cleared = session.prompt(" /clear\n", command_id="clearing")
    assert session.wait(cleared)["outcome"] == "finished"
    [ended] = [e["data"] for e in session.events() if e["data"].get("command_id") == "clearing"]
    assert (ended["command_kind"], ended["outcome"]) == ("clear", "succeeded")
    assert session.items()[-1]["body"] == {"divider": "context_cleared"}
    session.suspend()
    session.resume()
    assert session.answer("recall") == "recall"
    session.post("/move", profile_id="other-kind")
    assert "marzipan" not in session.answer("recall")
