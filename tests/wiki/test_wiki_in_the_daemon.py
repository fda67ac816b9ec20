import json
import os
import sqlite3
from contextlib import closing
from urllib.parse import urlencode

import pytest

from tests.api.contract import conform, strict_document
from tests.support import claude_lines
from tests.support.daemon import Daemon, wait_until
from tests.support.sessions import RemoteSession, start_session


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("wiki")) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


def search(daemon, text):
    def settled():
        found = daemon.call("GET", f"/wiki/search?{urlencode({'q': text})}")
        return found["status"] == {"state": "ready", "topping_up": False} and found

    return wait_until(settled, "the index")["rows"]


def consent(daemon, verb):
    done = daemon.mj("permissions", verb, "claude-code", "transcripts")
    assert done.returncode == 0, done.stderr


def write_transcript(daemon, name, *lines):
    path = daemon.home / ".claude" / "projects" / "-work-parser" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(each) + "\n" for each in lines)
    return path


@pytest.mark.slow
def test_a_destroyed_session_is_found_and_carried_on(daemon, project):
    session = start_session(daemon, project, prompt="The zeppelin's altimeter drifts")
    [live] = search(daemon, "ZEPPELIN altim")
    assert (live["hel_session_id"], live["archived"]) == (session.id, False)
    session.answer("run: echo recalibrate-$((6 * 7))")
    session.destroy()

    document = strict_document(daemon)
    found = conform(
        document, "WikiRows", daemon.call("GET", "/wiki/search?q=recalibrate-42+drifts")
    )
    [row] = found["rows"]
    assert (row["id"], row["hel_session_id"], row["archived"]) == (session.id, None, True)
    assert "recalibrate-42" in row["snippet"]
    below = f"/wiki/sessions/{session.id[:8]}"
    assert conform(document, "WikiSession", daemon.call("GET", below))["status"] == "archived"
    hits = conform(document, "Hits", daemon.call("GET", f"{below}/hits?q=zeppelin"))
    assert hits["blocks"][0]["hits"] == [[4, 12]]
    assert "altimeter" in daemon.call("GET", f"{below}/brief?max_chars=400")["markdown"]
    assert session.id[:8] in daemon.mj("search", "zeppelin").stdout
    assert "archived" in daemon.mj("sessions", "--session", session.id).stdout

    resumed = daemon.mj("resume", "--wiki", session.id[:8])
    assert resumed.returncode == 0, resumed.stderr
    restored = RemoteSession(daemon, resumed.stdout.strip())
    assert (restored.directory / "README.md").exists()
    assert "> The zeppelin's altimeter drifts" in restored.answer("Go on") + restored.answer(
        "recall"
    )
    assert restored.texts("user") == ["Go on", "recall"]


def test_bad_requests_name_their_fault(daemon):
    for path, status, words in (
        ("/wiki/search?limit=0", 400, "`limit` must be from 1 to 200"),
        ("/wiki/search?q=" + "a+" * 40, 400, "at most 32 words"),
        ("/wiki/sessions/ffffffff", 404, "no conversation"),
        ("/wiki/sessions/%25/brief", 404, "no conversation"),
    ):
        response = daemon.request("GET", path)
        assert (response.status, words in response.json["error"]) == (status, True), path


def test_a_failed_index_keeps_destroy_from_deleting(daemon, project):
    session = start_session(daemon, project, prompt="An irreplaceable remark")
    directory = session.directory
    with closing(sqlite3.connect(daemon.data_dir / "mjolnir-wiki.sqlite3")) as index:
        index.execute(
            "CREATE TRIGGER broken BEFORE INSERT ON entries BEGIN SELECT raise(ABORT, 'bad'); END"
        )
        refused = daemon.mj("destroy", "--session", session.id)
        index.execute("DROP TRIGGER broken")

    assert refused.returncode == 1
    assert "nothing was deleted" in refused.stderr
    assert (directory / "README.md").exists()
    assert session.texts("user") == ["An irreplaceable remark"]
    session.destroy()
    assert [row["archived"] for row in search(daemon, "irreplaceable")] == [True]


def test_watched_conversations_are_searchable_only_with_consent(daemon):
    said = claude_lines.prompt("Why is the quokka slow?"), claude_lines.reply("It naps.")
    live = write_transcript(daemon, "live", *said)
    # Large enough to be read by a process of its own.
    filler = [claude_lines.result(f"call-{number}", "x" * 2**16) for number in range(20)]
    os.utime(write_transcript(daemon, "old", claude_lines.prompt("A quokka"), *filler), (1e9, 1e9))
    assert search(daemon, "quokka") == []

    consent(daemon, "grant")
    rows = search(daemon, "quokka")
    assert [(row["tool"], row["native_id"], row["project"]) for row in rows] == [
        ("claude-code", "live", "parser"),
        ("claude-code", "old", "parser"),
    ]
    described = daemon.call("GET", f"/wiki/sessions/{rows[0]['id']}")
    assert (described["status"], described["path"]) == ("native", str(live))
    write_transcript(daemon, "live", claude_lines.prompt("Try a wombat"))
    [grown] = wait_until(lambda: search(daemon, "quokka wombat"))
    assert (grown["msgs"], grown["title"]) == (3, "Why is the quokka slow?")

    consent(daemon, "revoke")
    assert search(daemon, "quokka") == []
    assert not [f for f in daemon.data_dir.glob("mjolnir-wiki*") if b"uokka" in f.read_bytes()]
    assert daemon.request("GET", f"/wiki/sessions/{rows[0]['id']}").status == 404


@pytest.mark.slow
def test_only_old_sessions_with_nothing_unpublished_are_archived(daemon, project):
    clean, dirty, recent = (start_session(daemon, project, prompt="A heron") for _ in range(3))
    dirty.answer("run: echo work > unsaved.txt")
    for each in (clean, dirty, recent):
        each.suspend()
    daemon.stop()
    with closing(sqlite3.connect(daemon.locations.database)) as store, store:
        for days, each in ((40, dirty), (31, clean), (29, recent)):
            change = "UPDATE sessions SET updated_at_ms = updated_at_ms - ? WHERE id = ?"
            store.execute(change, (days * 86_400_000, each.id))
    daemon.configure("[sessionwiki]\narchive_after_days = 30")
    daemon.start()

    wait_until(lambda: clean.request("GET").status == 404, "the old session to go")
    archived = {row["id"]: row["archived"] for row in search(daemon, "heron")}
    assert archived == {clean.id: True, dirty.id: False, recent.id: False}
    assert daemon.mj("resume", "--wiki", dirty.id).returncode == 0
    assert (dirty.directory / "unsaved.txt").exists()
