"""Attachments, an agent's images, its slash commands, and finding files by name."""

import json
import shutil
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

from tests.support.attachments import attachment, encoded, png
from tests.support.daemon import Daemon, wait_until
from tests.support.repositories import git, write
from tests.support.sessions import (
    RemoteSession,
    create_session,
    quirky_profiles,
    scripted_profile,
    start_session,
)

CONFIG = quirky_profiles() + scripted_profile("seeing", "images,steering", MJ_RETRY_DELAYS_MS="1")
SHOT = attachment("Shot 9.41\u202fAM.png", png(), "image/png")
NOTES = attachment("notes.txt", b"marmalade")
READ = 'run: cat "$MJ_ATTACHMENTS"/*/notes.txt > seen'
MIB = 2**20


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("shared"), CONFIG) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture(scope="module")
def plain(shared, tmp_path_factory):
    """A session in a directory without Git, for tests that leave no work in it."""
    return start_session(shared, tmp_path_factory.mktemp("plain"), create_managed_worktree=False)


def blocks_of(session, *attachments):
    return json.loads(session.turn("blocks", attachments=attachments)["final_message"])


def content_of(session, listed):
    return session.request("GET", f"/attachments/{listed['id']}")


def test_an_image_is_a_block_and_another_file_is_linked_outside_the_diff(shared, project):
    session = start_session(shared, project, profile_id="seeing")
    false_image = attachment("page.png", b"<script>", "image/png")
    listing, image, link, other, text = blocks_of(session, SHOT, NOTES, false_image)
    assert image == {"type": "image", "mimeType": "image/png", "data": SHOT["data"]}
    path = Path(unquote(link["uri"].removeprefix("file://")))
    assert (path.read_bytes(), str(path) in listing["text"]) == (b"marmalade", True)
    assert (other["type"], text["text"]) == ("resource_link", "blocks")
    assert not git(session.directory, "status", "--short", "--ignored")

    [shown] = session.items("user")
    assert shown["text"] == "blocks"
    assert [(each["name"], each["media_type"], each["bytes"]) for each in shown["attachments"]] == [
        (SHOT["name"], "image/png", len(png())),
        ("notes.txt", "text/plain", 9),
        ("page.png", "application/octet-stream", 8),
    ]
    served = [content_of(session, each) for each in shown["attachments"]]
    assert [(each.headers["Content-Type"], each.body) for each in served] == [
        ("image/png", png()),
        ("application/octet-stream", b"marmalade"),
        ("application/octet-stream", b"<script>"),
    ]
    assert session.request("GET", "/attachments/none").status == 404


def test_an_agent_that_takes_no_images_gets_a_link(plain):
    assert [each["type"] for each in blocks_of(plain, SHOT)] == ["text", "resource_link", "text"]


def test_a_slash_command_stays_one_block(plain):
    said = plain.turn("/review it", attachments=[NOTES])["final_message"]
    assert said.startswith("/review it\n\n[Attached")


def test_no_record_event_or_snapshot_holds_the_bytes(shared, project):
    session = start_session(shared, project, prompt="say: hello", attachments=[SHOT])
    seen = json.dumps([session.get(), session.events(), session.items()])
    assert SHOT["name"] in str(session.items("user")[0]["attachments"][0]["name"])
    assert SHOT["data"] not in seen + (session.worker_directory / "journal").read_text()


def test_a_steered_prompt_a_retry_and_a_peers_message_keep_theirs(shared, project, plain, tmp_path):
    session = start_session(shared, project, profile_id="seeing")
    running = session.prompt(f"until: {tmp_path / 'go'}")
    session.until_said("waiting")
    session.prompt("look", attachments=[NOTES])
    session.until_said("notes.txt")
    (tmp_path / "go").touch()
    session.wait(running)

    session.turn("flaky: 1 503", attachments=[attachment("twice.txt", b"")])
    assert session.answer("recall").count("twice.txt") == 2

    mail = {"text": "blocks", "attachments": [SHOT], "sender_session_id": plain.id}
    assert session.post("/message", **mail)["via"] == "mailbox"
    session.until_said(SHOT["data"])
    assert session.items("user")[-1]["attachments"][0]["name"] == SHOT["name"]


@pytest.mark.slow
def test_a_fork_has_its_parents_and_its_own(shared, session):
    session.turn("say: one", attachments=[NOTES])
    made = session.post("/fork", prompt=READ, attachments=[SHOT])
    fork = RemoteSession(shared, made["session_id"])
    assert fork.wait()["outcome"] == "finished"
    session.destroy()
    assert (fork.directory / "seen").read_text() == "marmalade"
    listed = [item["attachments"][0] for item in fork.items("user")]
    assert [content_of(fork, each).body for each in listed] == [b"marmalade", png()]


def test_a_failed_launch_keeps_them_with_its_unsent_prompt(shared, project):
    session = create_session(shared, project, profile_id="broken", prompt=READ, attachments=[NOTES])
    assert session.wait()["outcome"] == "error"
    [unsent] = session.get("/unsent-prompts")["prompts"]
    assert content_of(session, unsent["attachments"][0]).body == b"marmalade"


@pytest.mark.slow
def test_queued_ones_outlive_crashes_a_move_and_a_backup(tmp_path, project):
    with Daemon(tmp_path / "first", CONFIG) as daemon:
        session = start_session(daemon, project)
        worker = session.worker
        session.post("/checkpoint")
        session.prompt(f"until: {tmp_path / 'never'}")
        turn = session.prompt(READ, attachments=[NOTES], queue=True, command_id="once")
        assert session.prompt(READ, attachments=[NOTES], queue=True, command_id="once") == turn
        other = {"text": READ, "attachments": [SHOT], "queue": True, "command_id": "once"}
        assert session.request("POST", "/prompt", other).status == 409
        assert session.get("/queued-prompts")["prompts"][0]["attachments"][0]["name"] == "notes.txt"
        assert daemon.mj("backup", "--out", str(tmp_path / "backup")).returncode == 0

        daemon.kill()
        worker.kill()
        shutil.rmtree(session.worker_directory / "attachments")
        daemon.start()
        assert session.wait(turn)["outcome"] == "finished"
        assert (session.directory / "seen").read_text() == "marmalade"

        session.prompt(f"until: {tmp_path / 'never'}")
        turn = session.prompt("blocks", attachments=[SHOT], queue=True)
        session.suspend()
        session.resume(target_id="second", profile_id="seeing", queue="start")
        assert SHOT["data"] in session.wait(turn)["final_message"]

    with closing(Daemon(tmp_path / "second", CONFIG)) as laptop:
        assert laptop.mj("restore", str(tmp_path / "backup")).returncode == 0
        laptop.start()
        restored = RemoteSession(laptop, session.id)
        restored.resume()
        [unsent] = [
            each for each in restored.get("/unsent-prompts")["prompts"] if each["text"] == READ
        ]
        restored.wait(restored.post("/unsent-prompts/send", id=unsent["id"])["turn_id"])
        assert (restored.directory / "seen").read_text() == "marmalade"


@pytest.mark.slow
def test_the_limits_are_exact(plain):
    largest = [attachment(name, bytes(10 * MIB)) for name in "ab"]
    assert plain.turn("say: ok", attachments=largest)["outcome"] == "finished"
    for attachments, words in (
        ([*largest, attachment("c", b"x")], "over 20 MiB together"),
        ([attachment("big", bytes(10 * MIB + 1))], "'big' is over 10 MiB"),
        ([NOTES] * 11, "at most 10 attachments"),
    ):
        refused = plain.request("POST", "/prompt", {"text": "x", "attachments": attachments})
        assert (refused.status, words in refused.json["error"]) == (400, True), refused.body


@pytest.mark.parametrize(
    ("change", "words"),
    [
        *(({"name": name}, "needs a name") for name in ("", "..", "../x", "a\nb", "é" * 128)),
        ({"data": "not base64!"}, "not base64"),
        ({"data": "é"}, "not base64"),
        ({"media_type": "text\r\nX: y"}, "media_type"),
    ],
)
def test_a_bad_one_is_refused(plain, change, words):
    refused = plain.request("POST", "/prompt", {"text": "x", "attachments": [NOTES | change]})
    assert (refused.status, words in refused.json["error"]) == (400, True)


def test_they_are_refused_where_nothing_would_read_them(shared, plain, project):
    body = {"project_directory": str(project), "attachments": [NOTES]}
    refusals = [
        plain.request("POST", "/prompt", {"text": "/clear", "attachments": [NOTES]}),
        shared.request("POST", "/sessions", body | {"profile_id": "scripted"}),
        shared.request("POST", "/sessions", body | {"profile_id": "shell", "prompt": "ls"}),
    ]
    assert [(each.status, "attachments" in each.json["error"]) for each in refusals] == [
        (400, True)
    ] * 3


def test_an_agents_images_are_kept_apart_from_the_transcript(session):
    image = {"type": "image", "mimeType": "image/png", "data": encoded(png())}
    call = {
        "toolCallId": "1",
        "title": "Look",
        "status": "completed",
        "rawOutput": [{"source": image}],
    }
    updates = [
        {"sessionUpdate": "tool_call", "content": [{"type": "content", "content": image}], **call},
        {"sessionUpdate": "agent_message_chunk", "content": image},
    ]
    session.turn(f"updates: {json.dumps(updates)}")
    items = session.items("tool", "agent")
    assert image["data"] not in json.dumps(items)
    assert [content_of(session, each).body for item in items for each in item["attachments"]] == [
        png()
    ] * 2


@pytest.mark.slow
def test_slash_commands_are_kept_until_another_agent_starts(session):
    offered = [{"name": "review", "description": "Review.", "input": {"hint": "a branch"}}]
    update = {"sessionUpdate": "available_commands_update", "availableCommands": [*offered, {}, 3]}
    assert session.get("/commands") == {"commands": []}
    session.turn(f"updates: {json.dumps([update])}")
    session.suspend()
    assert session.get("/commands") == {"commands": offered}
    session.resume(profile_id="other-kind")
    wait_until(lambda: session.get("/commands") == {"commands": []})


@pytest.mark.slow
def test_files_are_found_by_part_of_their_paths(session, plain):
    def found(among, text, path="."):
        listing = among.get(f"/files?path={path}&search={quote(text)}")
        return [each["name"] for each in listing["entries"]]

    files = ["src/Parser.py", "docs/a_parser.md", "parsers/x.py", "p/a/r/s/e/r", "out/parser.o"]
    write(session.directory, {".gitignore": "out/", **dict.fromkeys(files, "")})
    (session.directory / "README.md").unlink()
    assert found(session, "parser") == [
        "parsers/x.py",
        "src/Parser.py",
        "docs/a_parser.md",
        "p/a/r/s/e/r",
    ]
    assert (found(session, "", "src"), found(session, "readme")) == (["Parser.py"], [])
    assert session.request("GET", "/files?path=..&search=a").status == 409
    write(plain.directory, {f"many/{number}": "" for number in range(60)})
    assert len(found(plain, "many")) == 50
