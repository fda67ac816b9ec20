"""Each archive here holds what some version wrote. Add one with `scripts/keep_formats.py`.

Never replace one: users have such files.
"""

import json
import zipfile
from pathlib import Path

import pytest

from tests.support.daemon import Daemon
from tests.support.formats import checkout_reading, daemon_reading
from tests.support.hub import Hub, HubPeer
from tests.support.sessions import MESSY_WORK, RemoteSession
from tests.support.workers import Worker, why


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.zip")), ids=lambda path: path.stem)
def expected(request, tmp_path):
    with zipfile.ZipFile(request.param) as kept:
        kept.extractall(tmp_path)
    return json.loads((tmp_path / "expected.json").read_text())


def without_new_fields(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_fields(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_fields, now, then))
    return now


def test_a_store_and_consent_read_as_they_did_and_a_checkpoint_resumes(expected, tmp_path):
    with Daemon(tmp_path / "daemon") as daemon:
        session = RemoteSession(daemon, expected["session"])
        assert without_new_fields(daemon_reading(session), expected["daemon"]) == expected["daemon"]
        session.resume()
        assert checkout_reading(session) == expected["checkout"]
        assert session.prompt("say: once", command_id="once") == expected["once"]
        remembered = session.answer("recall")
        assert MESSY_WORK in remembered
        assert remembered.count("say: once") == 1
        assert "Traceback" not in daemon.log, daemon.log


def test_a_journal_is_carried_on_from(expected, archive, tmp_path):
    worker, journal = Worker(archive, tmp_path / "target"), expected["journal"]
    try:
        worker.start()
        link = worker.attach(journal["after"])
        remembered = link.ending("queued")["text"]
        assert link.records[: len(journal["records"])] == journal["records"]
        assert why(link.ending("cut")) == ("interrupted", "worker_restarted")
        assert "say: trimmed" in remembered
        again = link.request("submit", command_id="trimmed", kind="prompt", text="say: trimmed")
        assert again["ordinal"] < journal["after"]
    finally:
        worker.clean_up()


def test_a_hub_knows_its_tokens_and_whose_each_daemon_id_is(expected, tmp_path):
    token, listed = expected["hub"]["token"], expected["hub"]["listed"]
    with Hub(tmp_path / "hub", "--auth") as hub:
        assert without_new_fields(hub.operate("GET", "/tokens"), listed) == listed
        with HubPeer(hub, token, daemon_id="laptop", daemon_key="another key") as stranger:
            assert (stranger.answer, stranger.close_code) == (None, 4403)
        with HubPeer(hub, token, daemon_id="laptop", daemon_key="its key") as owner:
            assert owner.answer
        assert hub.request("GET", "/sessions", token).status == 403
