"""The daemon is killed after every step of a child's life."""

import pytest

from tests.sessions.lifecycle.test_crashes import forwards
from tests.support.crashing_daemon import LOST, CrashingDaemon
from tests.support.daemon import wait_until
from tests.support.delegation import CONFIG, call, children, hears, start_parent
from tests.support.leftovers import assert_tidy

pytestmark = pytest.mark.timeout(400)


@pytest.mark.slow
def test_each_report_arrives_once_and_nothing_is_left(tmp_path, project):
    with CrashingDaemon(tmp_path / "crashing", CONFIG) as daemon:
        parent = start_parent(daemon, project)

        def ask_parent(text):
            assert parent.request("POST", "/prompt", {"text": text}).status in (202, LOST)

        with daemon.striking("daemon", [*forwards(daemon, "join"), *forwards(daemon, "park")]):
            ask_parent(call("spawn", task_name="t", instructions=call("handback", report="first")))
            [child] = wait_until(lambda: children(parent), "the spawn")
            child.until(state="Parked")
        assert len(hears(parent, "first")) == 1

        with daemon.striking("daemon", forwards(daemon, "wake")):
            ask_parent(call("send_message", session_id="t", text=call("handback", report="again")))
            assert len(hears(parent, "again")) == 1
        child.until(state="Parked")
        assert len(child.texts("user")) == 2

        with daemon.striking("daemon", forwards(daemon, "dismiss")):
            body = {"acknowledge_unpublished_work": True}
            assert parent.request("POST", "/suspend", body).status in (202, LOST)
            assert parent.wait()["session"]["lifecycle"] == "suspended"
        assert_tidy(daemon)
        assert "Traceback" not in daemon.log, daemon.log
