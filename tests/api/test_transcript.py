import json

import pytest

from tests.support.repositories import git


def test_items_have_roles_that_filter_before_the_limit(session):
    session.answer("run: echo out")
    session.answer("say: two")
    items = session.items()
    assert [item["role"] for item in items] == ["user", "tool", "agent", "user", "agent"]
    assert items[1]["text"] == "echo out [completed]"
    page = session.get("/transcript?role=agent&limit=1")
    assert [item["text"] for item in page["items"]] == ["out\n"]
    rest = session.get(f"/transcript?role=agent&role=tool&after_seq={page['next_after_seq']}")
    assert [item["text"] for item in rest["items"]] == ["two"]
    empty = session.get("/transcript?role=plan")
    assert (empty["items"], empty["next_after_seq"]) == ([], items[-1]["seq"])
    assert empty["latest_seq"] == items[-1]["seq"]
    assert empty["execution"] == {"state": "idle"}
    assert session.request("GET", "/transcript?role=robot").status == 400


def test_a_growing_message_keeps_its_position_and_takes_a_new_seq(session, tmp_path):
    turn = session.prompt(f"until: {tmp_path / 'go'}")
    session.until_said("waiting")
    page = session.get("/transcript?role=agent")
    [early] = page["items"]
    assert early["body"]["streaming"] is True
    assert page["execution"]["state"] == "running"
    (tmp_path / "go").touch()
    session.wait(turn)
    [late] = session.get(f"/transcript?after_seq={early['seq']}")["items"]
    assert (late["stable_id"], late["position"]) == (early["stable_id"], early["position"])
    assert (late["text"], late["body"]["streaming"]) == ("waiting done", False)


def test_any_text_is_stored_and_later_turns_are_too(session):
    assert session.answer("drip: " + "한🙂".encode().hex()) == "한🙂"
    assert session.answer("drip: ff") == "\ufffd"
    assert session.answer("say: \\ud83d") == "\ufffd"
    assert session.answer("a\0b") == "a\0b"
    assert session.texts("user")[-1] == "a\0b"


def test_a_very_long_line_arrives_whole(session):
    assert len(session.answer("line: 30000000")) > 29_999_000


def test_plans_and_thoughts_are_items(session):
    entries = [{"content": "read", "status": "completed"}, {"content": "write"}]
    updates = [
        {"sessionUpdate": "agent_thought_chunk", "content": {"type": "text", "text": "hm"}},
        {"sessionUpdate": "plan", "entries": entries[:1]},
        {"sessionUpdate": "plan", "entries": entries},
    ]
    session.turn(f"updates: {json.dumps(updates)}")
    assert session.texts("thought", "plan") == ["hm", "[x] read\n[ ] write"]


def test_the_live_stream_gives_each_piece_of_text_once_across_reconnections(session):
    turn = session.prompt("flood: 3000 500")
    said, cursor = "", 0
    while len(said) < 1_500_000:
        with session.daemon.events(f"/sessions/{session.id}/live?after_seq={cursor}") as stream:
            for frame in stream:
                if frame.event == "item" and frame.data["role"] == "agent":
                    said += frame.data["text"]
                if frame.id is not None:
                    cursor = frame.id
                    break
    assert said == session.wait(turn)["final_message"]


@pytest.mark.slow
def test_the_diff_holds_committed_uncommitted_and_untracked_work(session, project):
    session.answer("run: echo one >> README.md; git commit -qam one; echo two >> README.md; >new")
    reply = session.request("GET", "/diff")
    assert reply.headers["Content-Type"].startswith("text/x-diff")
    git(project, "apply", feed=reply.body)
    assert (project / "README.md").read_text() == "hello\none\ntwo\n"
    assert (project / "new").exists()

    described = session.get("/diff?json=true&base=HEAD")
    assert described["base"] == described["head"] == git(session.directory, "rev-parse", "HEAD")
    assert described["head_descends_from_base"] is True
    assert "+one" not in described["diff"]
    for base in ("nonesuch", "--output=x", "%00"):
        assert session.request("GET", f"/diff?base={base}").status in (400, 409)


def test_the_cursor_of_finished_messages_stops_short_of_an_open_one(session, tmp_path):
    def finished(after):
        page = session.get(f"/transcript?finished_only=true&after_seq={after}")
        return [item["text"] for item in page["items"]], page["next_after_seq"], page["latest_seq"]

    session.answer("say: first")
    turn = session.prompt(f"until: {tmp_path / 'go'}")
    session.until_said("waiting")
    texts, cursor, latest = finished(0)
    assert (texts, cursor < latest) == (["first"], True)
    (tmp_path / "go").touch()
    session.wait(turn)
    texts, cursor, latest = finished(cursor)
    assert (texts, cursor) == (["waiting done"], latest)
    assert session.request("GET", "/transcript?finished_only=true&role=user").status == 400
