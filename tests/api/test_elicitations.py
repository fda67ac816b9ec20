from tests.support.daemon import wait_until


def ask(session, prompt):
    turn = session.prompt(prompt)
    paused = session.wait(turn, return_on_input=True)
    assert paused["outcome"] == "input_required"
    [request] = paused["pending_elicitations"]
    return turn, request


def respond(session, request, **answer):
    return session.request("POST", f"/elicitations/{request['id']}", answer).status


def test_an_answer_is_checked_before_it_is_sent(session):
    turn, request = ask(session, "ask")
    assert session.get("/elicitations") == session.get()["pending_elicitations"] == [request]
    assert session.wait(turn, timeout_secs=1)["outcome"] == "timeout"
    assert respond(session, {"id": "other"}, action="cancel") == 404
    assert respond(session, request, action="accept", content={}) == 400
    assert respond(session, request, action="accept", content={"name": 5}) == 400
    assert respond(session, request, action="maybe") == 400
    assert respond(session, request, action="accept", content={"name": "world"}) == 202
    assert session.wait(turn)["final_message"] == "hello world"
    assert "pending_elicitations" not in session.get()
    assert respond(session, request, action="cancel") == 404

    events = {event["type"]: event["data"] for event in session.events()}
    assert events["input_required"] == {"turn_id": turn, "request": request}
    resolved = {"elicitation_id": request["id"], "turn_id": turn, "action": "accept"}
    assert events["input_resolved"] == resolved


def test_a_permission_request_is_an_elicitation(session):
    turn, request = ask(session, "permit")
    assert request["id"].startswith("tool-permission-")
    assert respond(session, request, action="decline") == 202
    assert session.wait(turn)["final_message"] == "deny"


def test_an_interrupt_answers_an_open_request(session):
    turn, _ = ask(session, "permit")
    session.post("/interrupt-turn")
    assert session.wait(turn)["outcome"] == "cancelled"
    assert session.get("/elicitations") == []
    assert session.answer("say: next") == "next"


def test_what_an_agent_says_and_asks_after_its_turn_is_kept_and_answered(session, tmp_path):
    session.answer(f"later: {tmp_path / 'go'}")
    (tmp_path / "go").touch()
    [request] = wait_until(lambda: session.get("/elicitations"))
    assert respond(session, request, action="accept", content={"choice": "allow"}) == 202
    session.until_said("allow")
    kept = [text.strip() for text in session.texts("agent", "system")[-4:]]
    asked = "Permission requested: delete the build folder"
    assert kept == ["later", asked, "Answered: Allow", "allow"]
