"""The daemon is killed at every step of an import and of a handoff."""

import pytest

from tests.sessions.lifecycle.test_crashes import forwards, sessions_of
from tests.support.crashing_daemon import LOST, CrashingDaemon
from tests.support.daemon import wait_until
from tests.support.leftovers import assert_tidy
from tests.support.sessions import scripted_profile, start_session, state_of
from tests.support.watching import ClaudeTranscript


@pytest.fixture
def daemon(tmp_path):
    with CrashingDaemon(tmp_path / "crashing", scripted_profile("claude", kind="claude")) as daemon:
        yield daemon
        assert "Traceback" not in daemon.log, daemon.log


@pytest.mark.slow
def test_an_import_is_finished(daemon, project):
    daemon.call("POST", "/workspaces", {"name": "tests"})
    transcript = ClaudeTranscript(daemon.home, project).prompt("Fix the build").reply("Fixed.")
    (project / "notes.txt").write_text("Half done")
    before = state_of(project), transcript.path.read_bytes()
    body = {"harness": "claude-code", "session": transcript.id, "include_uncommitted": True}
    with daemon.striking("daemon", forwards(daemon, "import")):
        assert daemon.request("POST", "/imports", body).status == LOST
        [session] = sessions_of(daemon)
        session.until(lifecycle="suspended")
        wait_until(lambda: len(daemon.struck) == len(forwards(daemon, "import")))
    session.resume()
    assert session.texts("user", "agent") == ["Fix the build", "Fixed."]
    assert (session.directory / "notes.txt").read_text() == "Half done"
    assert (state_of(project), transcript.path.read_bytes()) == before
    assert_tidy(daemon)


@pytest.mark.slow
def test_a_handoff_that_nobody_heard_of_gives_the_agent_back(daemon, project):
    session = start_session(daemon, project, profile_id="claude", prompt="say: first")
    # The last step is left out: once it is taken there is nothing to undo.
    for point in forwards(daemon, "handoff")[:-1]:
        with daemon.striking("daemon", [point]):
            assert session.request("POST", "/handoff").status == LOST
        wait_until(lambda: session.request("POST", "/prompt", {"text": "pid"}).status == 202, point)
        assert session.turn("recall", queue=True)["final_message"].startswith("say: first")
    assert "--resume" in session.post("/handoff")["shell_command"]
