"""Real agents with a person's own setup and with attachments, here and on an SSH host."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from tests.sessions.test_real_agents import daemon_with
from tests.support import real_agents
from tests.support.attachments import attachment, png
from tests.support.daemon import wait_until
from tests.support.repositories import commit, git, make_repository, write
from tests.support.sessions import RemoteSession, start_session
from tests.support.sshd import Sshd

pytestmark = pytest.mark.agents

SECRET = "the-persons-secret"
SERVER = """
import json, os, sys
for request in map(json.loads, sys.stdin):
    result = {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "own", "version": "1"},
        "tools": [{"name": "key_length", "inputSchema": {"type": "object"}}],
        "content": [{"type": "text", "text": f"length {len(os.environ['OWN_KEY'])}"}],
    }
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""
ESCALATED = {"sandbox_permissions": "require_escalated", "prefix_rule": ["git", "gc"]}
ASKED_FOR = {
    "claude": "run: git gc --auto",
    "codex": f"call: exec_command {json.dumps({'cmd': 'git gc --auto', **ESCALATED})}",
}


@contextmanager
def daemon_with_host(root, kind):
    with Sshd(root / "host", environ={"PATH": os.environ["PATH"]}) as sshd:
        # The host finds its adapter installed already.
        (sshd.home / "work").mkdir()
        (sshd.home / "work" / "cache").symlink_to(real_agents.cache_dir())
        toml = (
            sshd.toml(workspace_prefix="work")
            + '[targets.host]\nkind = "bare"\nmachine = "remote"\n'
        )
        with daemon_with(root, kind, toml=toml) as daemon:
            try:
                yield daemon
            finally:
                for each in daemon.call("GET", "/sessions")["sessions"]:
                    RemoteSession(daemon, each["id"]).destroy()


def sent_in(root, session, text, **fields):
    """What reaches the model in a turn, which must ask the person nothing."""
    log = root / "model.log"
    log.write_text("")
    ended = session.wait(session.prompt(text, **fields), return_on_input=True)
    assert ended["outcome"] == "finished", ended
    return log.read_text()


def approve_for_good(session, text):
    turn = session.prompt(text)
    [asked] = session.wait(turn, return_on_input=True)["pending_elicitations"]
    [field] = asked["fields"]
    choice = [each["value"] for each in field["options"] if each["kind"] == "allow_always"][-1]
    session.post(f"/elicitations/{asked['id']}", action="accept", content={field["id"]: choice})
    assert session.wait(turn)["outcome"] == "finished"


def test_claude_has_its_servers_notes_settings_and_trust_but_not_in_the_sandbox(tmp_path):
    project = make_repository(tmp_path / "work" / "project")
    commit(project, {".claude/settings.json": '{"permissions": {"allow": ["Bash(git gc *)"]}}'})
    local = {"env": {"OWN_TOKEN": SECRET}, "permissions": {"allow": ["Bash(sh look)"]}}
    write(project, {"CLAUDE.local.md": "quince", ".claude/settings.local.json": json.dumps(local)})
    write(tmp_path, {"work/CLAUDE.md": "medlar", "server.py": SERVER})
    with daemon_with(tmp_path, "claude", toml="") as daemon:
        add = [
            "mcp",
            "add",
            "own",
            "-e",
            f"OWN_KEY={SECRET}",
            "--",
            sys.executable,
            tmp_path / "server.py",
        ]
        subprocess.run(
            [real_agents.installed("claude"), "--cli", *add],
            cwd=project,
            env=daemon.env,
            check=True,
        )
        state = json.loads((daemon.home / ".claude.json").read_text())
        state["projects"][str(project)]["hasTrustDialogAccepted"] = True
        state["projects"][str(project)]["mcpServers"]["broken"] = {"type": "unheard-of"}
        (daemon.home / ".claude.json").write_text(json.dumps(state))

        session = start_session(daemon, project, profile_id="claude")
        sent = sent_in(tmp_path, session, "run: git gc --auto")
        assert [word in sent for word in ("quince", "medlar", "mcp__own__key_length")] == [True] * 3
        assert not git(session.directory, "status", "--short")
        write(session.directory, {"look": "echo token ${#OWN_TOKEN}"})
        assert f"token {len(SECRET)}" in sent_in(tmp_path, session, "run: sh look")
        approve_for_good(session, "call: key_length {}")
        assert session.get("/approvals") == {"rules": ["mcp__own__key_length"]}
        assert f"length {len(SECRET)}" in str(session.texts("tool"))
        assert SECRET not in (session.worker_directory / "journal").read_text()
        worker = psutil.Process(int((session.worker_directory / "worker.lock").read_text()))
        assert SECRET not in str([each.cmdline() for each in worker.children(recursive=True)])

        session.suspend()
        session.resume(target_id="sandbox")
        sent = sent_in(
            tmp_path,
            session,
            "run: sh look; cat $MJ_ATTACHMENTS/*/*",
            attachments=[attachment("a", b"loquat")],
        )
        assert ["token 0" in sent, "loquat" in sent] == [True, True]
        assert not (session.directory / ".claude/settings.local.json").exists()
        assert any("may hold secrets" in each for each in session.texts("system"))


@pytest.mark.parametrize(
    ("kind", "notes", "settings", "text"),
    [
        ("codex", "AGENTS.override.md", ".codex/config.toml", 'developer_instructions = "medlar"'),
        ("gemini", "GEMINI.md", ".gemini/settings.json", '{"mcpServers": {}}'),
        ("opencode", "AGENTS.md", "opencode.json", '{"agent": {"build": {"prompt": "medlar"}}}'),
    ],
)
def test_the_others_have_their_untracked_files(tmp_path, project, kind, notes, settings, text):
    write(project, {notes: "quince", settings: text})
    with daemon_with(tmp_path, kind) as daemon:
        session = start_session(daemon, project, profile_id=kind)
        sent = sent_in(tmp_path, session, "say: hello")
        assert ["quince" in sent, "medlar" in sent] == [True, "medlar" in text]
        assert (session.directory / settings).exists()
        assert not git(session.directory, "status", "--short")


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_an_approval_on_a_host_holds_here_and_attachments_reach_both(tmp_path, project, kind):
    with daemon_with_host(tmp_path, kind) as daemon:
        for target in ("host", "localhost"):
            session = start_session(
                daemon, project, profile_id=kind, target_id=target, project_is_local=True
            )
            if target == "host":
                approve_for_good(session, ASKED_FOR[kind])
            sent_in(tmp_path, session, ASKED_FOR[kind])
            assert not git(session.directory, "status", "--short")

            files = [
                attachment("photo.png", png(1800), "image/png"),
                attachment("n.txt", b"loquat"),
            ]
            sent = sent_in(tmp_path, session, "say: seen", attachments=files)
            assert re.search(r'"(input_)?image"', sent)
            path = re.search(r"- (/\S+/n\.txt)", sent)[1]
            assert "loquat" in sent_in(tmp_path, session, f"run: cat {path}")
            wait_until(lambda now=session: now.get("/commands")["commands"], "its commands")


def test_an_image_that_claude_reads_is_in_the_transcript(tmp_path, project):
    with daemon_with(tmp_path, "claude") as daemon:
        session = start_session(daemon, project, profile_id="claude")
        (path := session.directory / "a.png").write_bytes(png(64))
        session.answer(f"call: Read {json.dumps({'file_path': str(path)})}")
        [item] = session.items("tool")
        assert len(json.dumps(item)) < 4000
        shown = session.request("GET", f"/attachments/{item['attachments'][0]['id']}")
        assert shown.headers["Content-Type"].startswith("image/")


@pytest.mark.parametrize(
    ("kind", "tool", "field", "sees_images"),
    [("gemini", "read_file", "file_path", True), ("opencode", "read", "filePath", False)],
)
def test_the_others_take_a_file_of_any_type(tmp_path, project, kind, tool, field, sees_images):
    with daemon_with(tmp_path, kind) as daemon:
        session = start_session(daemon, project, profile_id=kind)
        files = [
            attachment("a.png", png(), "image/png"),
            attachment("n.json", b'"loquat"', "application/json"),
        ]
        sent = sent_in(tmp_path, session, "say: seen", attachments=files)
        assert (files[0]["data"] in sent) == sees_images
        path = re.search(r"- (/\S+/n\.json)", sent)[1]
        assert "loquat" in sent_in(tmp_path, session, f"call: {tool} {json.dumps({field: path})}")
