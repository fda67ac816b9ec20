"""Drafting comments on a session's changes, and sending them as one prompt, once."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from mjolnir.client.blocking import BlockingClient
from tests.support.daemon import wait_until
from tests.support.sessions import start_session


def draft(session, name, text, **lines):
    return session.request("PUT", f"/comments/{name}", {"text": text, "lines": lines or None})


def drafts(session):
    return [each["text"] for each in session.get("/comments")["comments"]]


def test_the_drafts_become_one_prompt_however_often_they_are_sent(session):
    draft(session, "b", "Why?", path="b.py", first=7, last=7, side="old", quote="-gone")
    draft(session, "a", "first try", path="a.md", first=2, last=3)
    draft(session, "a", "Close it.", path="a.md", first=2, last=3, quote="+```\n+x")
    draft(session, "dropped", "No.")
    draft(session, "note", "Nearly there.")
    assert session.request("DELETE", "/comments/dropped").status == 204
    assert drafts(session) == ["Why?", "Close it.", "Nearly there."]

    def send(command_id):
        return session.request("POST", "/comments/send", {"command_id": command_id})

    with ThreadPoolExecutor() as pool:
        first, again = pool.map(send, ["desk", "desk"])
    assert first.json == again.json
    assert send("phone").json["error"] == "there are no comments to send"
    session.wait(first.json["turn_id"])
    assert session.texts("user") == [
        "I have reviewed your changes. Please address these comments.\n\nNearly there.\n\n"
        "## a.md, lines 2-3\n````\n+```\n+x\n````\nClose it.\n\n"
        "## b.py, line 7 before your change\n```\n-gone\n```\nWhy?"
    ]
    assert draft(session, "a", "a late retry").status == 409
    assert drafts(session) == []


@pytest.mark.slow
def test_what_is_refused_leaves_the_drafts_as_they_were(session):
    assert draft(session, "a", " ").status == 400
    assert draft(session, "a", "x", path="a", first=3, last=2).status == 400
    assert draft(session, "a", "x" * 600_000).status == 204
    assert "send the others first" in draft(session, "b", "x" * 600_000).json["error"]
    session.suspend()
    assert "resume it first" in session.request("POST", "/comments/send", {}).json["error"]
    assert draft(session, "a", "shorter").status == 204
    assert drafts(session) == ["shorter"]


@pytest.mark.slow
def test_a_daemon_that_dies_while_sending_neither_loses_a_comment_nor_repeats_it(own, project):
    session = start_session(own, project)
    draft(session, "a", "Once.")
    worker = session.worker
    worker.send_signal(signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        pool.submit(session.request, "POST", "/comments/send", {})
        wait_until(lambda: session.get("/comments")["comments"][0]["is_sending"])
        own.kill()
    worker.send_signal(signal.SIGCONT)
    own.start()
    draft(session, "b", "Later.")
    session.wait(session.post("/comments/send")["turn_id"])
    assert [text.rpartition("\n")[2] for text in session.texts("user")[1:]] == ["Once.", "Later."]


def test_the_python_client_drafts_discards_and_sends(shared, session):
    client = BlockingClient(shared.locations.socket)
    client.comment(session.id, "Kept.", "a.py", 1, 2, quote="x")
    client.discard_comment(session.id, client.comment(session.id, "Dropped.", "a.py", 5))
    assert [each.text for each in client.comments(session.id)] == ["Kept."]
    session.wait(client.send_review(session.id))
    assert session.texts("user")[0].endswith("## a.py, lines 1-2\n```\nx\n```\nKept.")
