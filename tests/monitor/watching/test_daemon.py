"""The monitor in a real daemon, with real files, processes, Git and tmux."""

import os
import shutil
import socket
import subprocess
import sys
from base64 import b64decode

import pytest
from wsproto.events import TextMessage

from tests.support.daemon import Daemon, wait_until
from tests.support.repositories import make_repository
from tests.support.sessions import start_session
from tests.support.tmux import tmux_server
from tests.support.watching import (
    STREAM,
    ClaudeTranscript,
    answer,
    says,
    shown,
    stand_in,
    stream,
    until_gone,
    until_shown,
)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("monitor")) as daemon:
        answer(daemon, True, "claude-code/transcripts", "launcher/env")
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


@pytest.fixture
def transcript(daemon, tmp_path):
    return ClaudeTranscript(daemon.home, tmp_path)


def test_a_turn_is_streamed_and_listed(daemon, project):
    transcript = ClaudeTranscript(daemon.home, project)
    with stream(daemon) as client:
        transcript.prompt()
        messages = client.until(says(transcript.id, "working"))
        assert messages[-1]["type"] == "session_created"
        messages.append(snapshot := next(client))
        assert b64decode(snapshot["history"]["60"]) == b"\xff" * 59 + b"\x01"
        transcript.reply()
        messages += client.until(says(transcript.id, "ready"))
        messages.append(upgrade := next(client))
        assert (upgrade["type"], upgrade["priority"]) == ("history_upgrade_v2", 0)
        messages += client.until(lambda message: message["type"] == "history_tick_v2")
    numbers = [message["seq"] for message in messages if "seq" in message]
    assert numbers == list(range(numbers[0], numbers[-1] + 1))

    session = shown(daemon)[transcript.id]
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=project, text=True).strip()
    assert session.items() >= {
        "adapter": "claude-code",
        "project_name": "project",
        "git_branch": "main",
        "head_commit": head,
        "yield_state": "productive",
        "event_count": 2,
        "last_event": "transcript_activity",
        "last_transcript_size": transcript.path.stat().st_size,
    }.items()  # fmt: skip
    assert session["metrics"]["cum_input_tokens"] == 100
    assert session["metrics"]["estimated_cost_usd"] > 0
    state = daemon.monitor("GET", "/state", local=True).json
    assert state["sessionCount"] == len(state["sessions"]) >= state["readyCount"] >= 1


def test_a_process_is_a_session_until_its_transcript_takes_over(daemon, transcript, tmp_path):
    env = {"HOME": str(daemon.home), "ANTHROPIC_BASE_URL": "http://me:key@localhost:81/key?key"}
    with stand_in("claude", tmp_path, {"HOME": str(tmp_path)}) as of_another_home:
        with stand_in("claude", tmp_path, env) as process:
            until_shown(daemon, f"proc-{process.pid}", state="ready", cwd=str(tmp_path))
            transcript.prompt()
            session = until_shown(daemon, transcript.id, pid=process.pid)
            assert not {f"proc-{process.pid}", f"proc-{of_another_home.pid}"} & set(shown(daemon))
        until_gone(daemon, transcript.id)
    assert session["route"] == {
        "status": "observed",
        "endpoint": "http://localhost:81",
        "source": "ANTHROPIC_BASE_URL",
        "local": True,
    }


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_focus_switches_to_the_tmux_pane(daemon, tmp_path):
    with tmux_server(tmp_path, daemon.env) as tmux:
        agent = ["bash", "-c", "exec -a claude cat"]
        pid, pane = tmux("new-session", "-dPF", "#{pane_pid} #{pane_id}", *agent).split()
        tmux("split-window", "cat", ";", "new-window", "cat")
        assert until_shown(daemon, f"proc-{pid}")["launcher"]["tmux_pane"] == pane
        assert tmux("display-message", "-p", "#{pane_id}") != pane
        with stream(daemon) as client:
            assert daemon.monitor("POST", f"/api/v1/sessions/proc-{pid}/focus").status == 200
            asked = client.until(lambda message: message["type"] == "focus_requested")
        assert asked[-1]["session"]["pid"] == int(pid)
        assert tmux("display-message", "-p", "#{pane_id}") == pane


def test_focus_refuses_what_it_cannot_do(daemon, transcript):
    until_shown(daemon, transcript.prompt().id)
    for method, name, status in (
        ("POST", transcript.id, 422),
        ("POST", "unknown", 404),
        ("POST", "", 400),
        ("GET", transcript.id, 405),
    ):
        assert daemon.monitor(method, f"/api/v1/sessions/{name}/focus").status == status


def test_ps_shows_the_question(daemon, transcript):
    transcript.prompt().reply("Shall I \x1b[2Jdrop the table?")
    until_shown(daemon, transcript.id, state="waiting")
    [row] = [line for line in daemon.mj("ps").stdout.splitlines() if transcript.id[-8:] in line]
    assert row.split()[1:3] == ["waiting", "claude-code"]
    assert row.endswith("Shall I drop the table?")


def test_a_managed_session_is_public_only_after_consent(daemon, tmp_path):
    session = start_session(daemon, make_repository(tmp_path / "managed"))
    session.turn("say: Which port should it use?")

    def member():
        found = [each for each in daemon.call("GET", "/fleet")["sessions"] if each["managed"]]
        return found and found[0]["state"] == "waiting" and found[0]

    assert wait_until(member)["question"] == "Which port should it use?"
    assert session.id not in shown(daemon)
    with stream(daemon) as client:
        answer(daemon, True, "mjolnir/sessions")
        client.until(lambda message: message["type"] == "permissions_updated")
    assert shown(daemon)[session.id]["project_name"] == "managed"
    answer(daemon, False, "mjolnir/sessions")
    assert session.id not in shown(daemon)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "example.invalid"}, 403),
        ({"Host": "localhost.example.invalid:7837"}, 403),
        ({"Origin": "https://example.invalid"}, 403),
        ({"Origin": "http://127.0.0.1.example.invalid"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "[::1]:7837", "Origin": "http://localhost:5173"}, 200),
    ],
)
def test_foreign_pages_are_refused(daemon, headers, status):
    assert daemon.monitor("GET", "/api/v1/version", headers=headers).status == status
    with stream(daemon, headers=headers) as client:
        assert client.status == (101 if status == 200 else status)


def test_only_the_daemons_own_pages_change_anything(daemon):
    for origin, status in ((daemon.monitor_url, 404), ("http://localhost:5173", 403)):
        headers = {"Origin": origin}
        assert daemon.monitor("POST", "/api/v1/sessions/x/focus", headers=headers).status == status


@pytest.mark.skipif(os.geteuid() != 0 or sys.platform != "linux", reason="needs a second user")
@pytest.mark.parametrize(
    "head",
    [
        "GET /state HTTP/1.0",
        "GET / HTTP/1.0",
        "POST /api/v1/hooks/claudecode HTTP/1.0",
        f"GET {STREAM} HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade",
    ],
)
def test_another_user_is_refused_everything(daemon, head):
    port = daemon.monitor_url.rpartition(":")[2]
    script = 'exec 3<>/dev/tcp/127.0.0.1/$0; printf %s "$1" >&3; head -1 <&3'
    argv = ["/bin/bash", "-c", script, port, f"{head}\r\n\r\n"]
    assert subprocess.check_output(argv, user=65534, cwd="/", env={}).split()[1] == b"403"
    assert subprocess.check_output(argv, cwd="/", env={}).split()[1] != b"403"


def test_the_stream_refuses_plain_requests_and_huge_messages(daemon):
    assert daemon.monitor("GET", STREAM).status == 400
    with stream(daemon) as client:
        client.send(TextMessage("x" * 100_000))
        list(client)
        assert client.close_code == 1009


def test_every_agent_has_its_branding(daemon):
    agents = daemon.monitor("GET", "/api/v1/agents").json
    assert len(agents) == 14
    assert all(agent["display_name"] and "<svg" in agent["icon_svg_dark"] for agent in agents)


@pytest.mark.slow
def test_a_taken_port_and_socket_leave_the_rest_running(tmp_path):
    (tmp_path / "taken").mkdir()
    path = tmp_path / "taken/irrlichd.sock"
    with socket.create_server(("127.0.0.1", 0)) as port, socket.socket(socket.AF_UNIX) as other:
        other.bind(str(path))
        other.listen()
        daemon = Daemon(tmp_path, f'[monitor]\nbind = "127.0.0.1:{port.getsockname()[1]}"')
        daemon.env["IRRLICHT_HOME"] = str(path.parent)
        inode = path.stat().st_ino
        with daemon:
            status = daemon.mj("daemon", "status").stdout
            daemon.stop()
        assert "Address already in use" in status
        assert f"another program answers on {path}" in status
        assert path.stat().st_ino == inode
