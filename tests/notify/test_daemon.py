"""A real daemon with no hub."""

import json
from email.header import decode_header

import pytest

from tests.support.daemon import Daemon, wait_until
from tests.support.push_service import PushService
from tests.support.sessions import start_session
from tests.support.watching import ClaudeTranscript, answer

CONFIG = """
[notify]
delay_seconds = 0
push_hosts = ["127.0.0.1"]
command = ["sh", "-c", 'cat >> notices; echo "$MJ_NOTICE_TITLE" >> titles']
webhooks = [
  {{ url = "{url}/json" }},
  {{ url = "{url}/ntfy", shape = "ntfy", token = "tk_1" }},
  {{ url = {{ from_env = "SLACK" }}, shape = "slack" }},
]
"""


@pytest.fixture
def service():
    with PushService() as service:
        yield service


@pytest.fixture
def daemon(tmp_path, service):
    daemon = Daemon(tmp_path / "notifying", CONFIG.format(url=service.url))
    daemon.env["SLACK"] = f"{service.url}/slack"
    with daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


def next_event(service):
    notice = json.loads(service.next_post("/json")[1])
    return notice["event"], notice["session_id"]


def test_every_channel_hears_of_a_finished_turn_as_text(daemon, service, project):
    device, name = service.device(), "Café $(id) <!channel>"
    daemon.call("POST", "/push/subscriptions", device.subscription)
    session = start_session(daemon, project, title=name)
    session.answer("say: All 12 tests pass.")
    notice = device.next_notice(daemon.call("GET", "/push/info")["vapid_public_key"])
    assert notice["title"] == f"{name} finished on {notice['machine']}"
    assert notice["body"] == "All 12 tests pass."
    assert json.loads(service.next_post("/json")[1]) == notice
    headers, body = service.next_post("/ntfy")
    assert decode_header(headers["Title"]) == [(notice["title"].encode(), "utf-8")]
    assert (headers["Authorization"], body) == ("Bearer tk_1", b"All 12 tests pass.")
    text = json.loads(service.next_post("/slack")[1])["text"]
    assert text.startswith("Café $(id) &lt;!channel&gt; finished")
    titles = daemon.home / "titles"
    assert wait_until(lambda: titles.exists() and titles.read_text()) == notice["title"] + "\n"
    assert json.loads((daemon.home / "notices").read_text()) == notice


@pytest.mark.slow
def test_questions_and_failures_are_told_once_and_an_interruption_never(daemon, service, project):
    cancelled, asking = start_session(daemon, project), start_session(daemon, project)
    turn = cancelled.prompt(f"until: {project}/never")
    cancelled.until_said("waiting")
    cancelled.post("/interrupt-turn")
    cancelled.wait(turn)
    asking.prompt("ask")
    assert next_event(service) == ("waiting", asking.id)
    answer(daemon, True, "claude-code/transcripts")
    watched = ClaudeTranscript(daemon.home, project).prompt().reply("Which grammar should I use?")
    assert next_event(service) == ("waiting", watched.id)
    daemon.stop()
    daemon.start()
    wait_until(lambda: len(daemon.call("GET", "/fleet")["sessions"]) == 3)
    cancelled.turn("crash")
    assert next_event(service) == ("failed", cancelled.id)


@pytest.mark.slow
def test_mj_notify_says_which_channel_failed(daemon, service):
    service.statuses["/slack"] = 404
    tried = daemon.mj("notify")
    outcomes = dict(line.split("  ", 1) for line in tried.stdout.splitlines())
    assert outcomes.pop("webhook 3 (slack)").strip() == "its server answered 404"
    assert ({each.strip() for each in outcomes.values()}, tried.returncode) == ({"sent"}, 1)
    assert "/slack" not in daemon.log
