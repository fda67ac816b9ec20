"""Claude's transcripts, taken over by a real daemon. The scripted agent stands in for Claude."""

import json
import shlex

import pytest

from tests.support.daemon import Daemon, is_running
from tests.support.repositories import make_repository
from tests.support.sessions import RemoteSession, scripted_profile, start_session, state_of
from tests.support.spending import consent, spent
from tests.support.watching import ClaudeTranscript, stand_in


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    profile = scripted_profile("claude", kind="claude")
    with Daemon(tmp_path_factory.mktemp("adoption"), profile) as daemon:
        daemon.call("POST", "/workspaces", {"name": "tests"})
        yield daemon
        assert "Traceback" not in daemon.log


@pytest.fixture
def app(tmp_path):
    return make_repository(tmp_path / "app")


def conversation(daemon, directory):
    return ClaudeTranscript(daemon.home, directory).prompt("Fix the 한🙂 build").reply("Fixed.")


def request(daemon, transcript, **fields):
    body = {"harness": "claude-code", "session": transcript.id, **fields}
    return daemon.request("POST", "/imports", body)


@pytest.mark.slow
def test_it_goes_on_under_its_own_id_and_the_source_stays_as_it_is(daemon, app):
    transcript = conversation(daemon, app)
    (app / "notes.txt").write_text("Half done")
    files, record = state_of(app), transcript.path.read_bytes()
    consent(daemon)
    unprompted = ClaudeTranscript(daemon.home, app)
    unprompted.append(unprompted.line("system"))

    done = daemon.mj("import", "claude", "--latest", "--allow-dirty")
    assert done.returncode == 0, done.stderr
    session = RemoteSession(daemon, done.stdout.strip())
    assert (session.get()["lifecycle"], session.get()["title"]) == (
        "suspended",
        "Fix the 한🙂 build",
    )
    assert session.texts("user", "agent") == ["Fix the 한🙂 build", "Fixed."]
    again = request(daemon, transcript)
    assert (again.status, session.id in again.json["error"]) == (409, True)

    session.resume()
    [loaded] = [each for each in json.loads(session.answer("requests")) if "load" in str(each)]
    assert transcript.id in str(loaded)
    assert (session.directory / "notes.txt").read_text() == "Half done"
    assert len(list(daemon.home.glob(f".claude/projects/*/{transcript.id}.jsonl"))) == 2
    listed = {each["id"] for each in daemon.call("GET", "/fleet")["sessions"]}
    assert listed - {unprompted.id} == {session.id}
    [row] = spent(daemon, "by=session")["rows"]
    assert row["key"] == session.id
    assert (state_of(app), transcript.path.read_bytes()) == (files, record)
    session.destroy()
    consent(daemon, grant=False)


def test_it_is_refused_while_its_process_lives(daemon, app, tmp_path):
    transcript, other = conversation(daemon, app), conversation(daemon, app)
    with stand_in("claude", app, daemon.env) as process:
        refused = request(daemon, transcript)
        assert (refused.status, f"process {process.pid}" in refused.json["error"]) == (409, True)

        # Once Claude says which conversation that process has, the others are free.
        claim = daemon.home / f".claude/sessions/{process.pid}.json"
        claim.parent.mkdir()
        claim.write_text(json.dumps({"pid": process.pid, "sessionId": transcript.id}))
        assert request(daemon, transcript).status == 409
        (app / "notes.txt").write_text("Half done")
        made = request(daemon, other, session=other.id[-8:]).json
    assert (made["native_id"], "not copied" in made["notice"]) == (other.id, True)


def test_a_directory_without_git_needs_leave(daemon, tmp_path):
    transcript = conversation(daemon, tmp_path)
    (tmp_path / "notes.txt").write_text("Half done")
    refused = daemon.mj("import", "claude", "--session", transcript.id)
    assert (refused.returncode, "--allow-omitted-non-git" in refused.stderr) == (1, True)
    assert request(daemon, transcript, allow_omitted_non_git=True).status == 201
    assert (tmp_path / "notes.txt").read_text() == "Half done"


def test_one_that_fails_leaves_no_session(daemon, app):
    transcript = conversation(daemon, app)
    transcript.path = transcript.path.rename(transcript.path.with_name("not an id.jsonl"))
    before = daemon.call("GET", "/sessions")["sessions"]
    failed = request(daemon, transcript, session="not an id")
    assert (failed.status, "not where its agent would look" in failed.json["error"]) == (500, True)
    assert daemon.call("GET", "/sessions")["sessions"] == before


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"session": "../../elsewhere"}, 404, "no conversation"),
        ({"session": None}, 400, "either"),
        ({"latest": True}, 400, "either"),
        ({"harness": "aider"}, 400, "only these"),
        ({"profile_id": "scripted"}, 400, "kind claude"),
        ({}, 400, "gone"),
    ],
)
def test_what_cannot_be_imported_is_refused(daemon, tmp_path, fields, status, words):
    refused = request(daemon, conversation(daemon, tmp_path / "gone"), **fields)
    assert (refused.status, words in refused.json["error"]) == (status, True), refused.body


@pytest.mark.slow
def test_a_handoff_stops_the_agent_until_a_restart(daemon, tmp_path):
    session = start_session(daemon, make_repository(tmp_path / "app"), profile_id="claude")
    assert "no conversation" in session.request("POST", "/handoff").json["error"]
    turn = session.prompt(f"until: {tmp_path / 'go'}")
    assert "still running" in session.request("POST", "/handoff").json["error"]
    (tmp_path / "go").touch()
    session.wait(turn)
    agent = int(session.answer("pid"))

    line = daemon.mj("handoff", "--session", session.id).stdout
    assert shlex.split(line)[:5] == ["cd", str(session.directory), "&&", "claude", "--resume"]
    assert not is_running(agent)
    daemon.kill()
    daemon.start()
    assert session.post("/handoff")["shell_command"] == line.strip()
    refused = session.request("POST", "/prompt", {"text": "say: no"})
    assert (refused.status, "restart" in refused.json["error"]) == (409, True)

    with stand_in("claude", session.directory, daemon.env) as process:
        for path, body in ("/restart", {}), ("/suspend", {}), ("/move", {"profile_id": "shell"}):
            early = session.request("POST", path, body)
            assert (early.status, f"process {process.pid}" in early.json["error"]) == (409, True)
    with stand_in("claude", tmp_path / "app", daemon.env):
        session.post("/restart")
    assert "pid" in session.answer("recall")
    session.destroy()


@pytest.mark.slow
def test_one_in_a_home_that_no_profile_has_is_said_to_be_there(tmp_path, app):
    profile = scripted_profile("work", kind="claude").replace(
        'kind = "claude"', f'kind = "claude"\nhome = "{tmp_path}/work"'
    )
    with Daemon(tmp_path / "daemon", profile) as daemon:
        said = daemon.mj("import", "claude", conversation(daemon, app).id).stderr
        assert f"It is in {daemon.home}/.claude, which no profile has" in said
        assert f"work ({tmp_path}/work)" in daemon.mj("import", "claude", "0123456789").stderr
