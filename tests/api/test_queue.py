"""The queue's entries, interrupts that name a turn, titles, and work read from a checkpoint."""

from urllib.parse import quote, unquote_plus

import pytest


def queue_of(session):
    return [(each["turn_id"], each["text"]) for each in session.get("/queued-prompts")["prompts"]]


def test_one_queued_prompt_is_edited_and_another_removed(session, tmp_path):
    running = session.prompt(f"until: {tmp_path / 'go'}")
    first, second, third = (session.prompt(f"say: {word}", queue=True) for word in "abc")
    assert queue_of(session) == [(first, "say: a"), (second, "say: b"), (third, "say: c")]

    assert session.request("PATCH", f"/queued-prompts/{first}", {"text": "say: é"}).status == 204
    assert session.request("DELETE", f"/queued-prompts/{second}").status == 204
    assert session.request("DELETE", f"/queued-prompts/{running}").status == 409
    assert session.request("PATCH", f"/queued-prompts/{second}", {"text": "x"}).status == 409
    assert queue_of(session) == [(first, "say: é"), (third, "say: c")]

    (tmp_path / "go").touch()
    assert session.wait(first)["final_message"] == "é"
    assert session.wait(second)["outcome"] == "cancelled"
    assert session.wait(third)["final_message"] == "c"
    assert session.texts("user")[1:] == ["say: é", "say: c"]


def test_a_repeated_interrupt_that_names_its_turn_spares_the_next(session, tmp_path):
    first = session.prompt(f"until: {tmp_path / 'never'}")
    second = session.prompt(f"until: {tmp_path / 'go'}", queue=True)
    session.until(turn_id=first)
    session.post("/interrupt-turn", turn_id=first)
    session.until(turn_id=second)
    session.post("/interrupt-turn", turn_id=first)
    (tmp_path / "go").touch()
    assert [session.wait(each)["outcome"] for each in (first, second)] == ["cancelled", "finished"]


def test_a_turn_that_was_never_accepted_is_not_waited_for(session):
    for turn_id in (99999, 2**70):
        assert session.request("POST", "/wait", {"turn_id": turn_id}).status in (400, 404)


@pytest.mark.slow
def test_a_suspended_session_is_renamed_and_read_from_its_checkpoint(session):
    session.turn("run: mkdir sub; echo new > sub/file; ln -s /tmp outside")
    directory, patch = session.get()["directory"], session.request("GET", "/diff").body
    session.suspend()

    assert session.request("PATCH", "", {"title": " "}).status == 400
    assert session.request("PATCH", "", {"title": " New\nname"}).json["title"] == "New name"
    assert session.request("GET", "/diff").status == 409
    assert session.request("GET", "/diff?or_checkpoint=true").body == patch
    export = {"kind": "patch", "or_checkpoint": True}
    assert session.request("POST", "/export", export).body == patch
    files = "/files?or_checkpoint=true&path="
    assert session.get(f"{files}sub&list=true")["path"] == f"{directory}/sub"
    fetched = session.request("GET", files + quote(f"{directory}/sub/file"))
    assert fetched.body == b"new\n"
    assert unquote_plus(fetched.headers["x-mj-fetched-path"]) == f"{directory}/sub/file"
    assert session.request("GET", f"{files}outside&list=true").status == 409
