import os
import stat

import pytest

from tests.support.daemon import Daemon
from tests.support.processes import processes_under
from tests.support.repositories import commit, contents, git, make_repository, write
from tests.support.sessions import create_session, creation, start_session


def test_the_first_prompt_is_sent_once_the_agent_is_ready(shared, project):
    reply = shared.request("POST", "/sessions", creation(shared, project, prompt="say: hi\nthere"))
    assert reply.status == 201
    assert reply.json["turn_id"] is None
    ended = shared.call("POST", f"/sessions/{reply.json['session_id']}/wait")
    assert (ended["outcome"], ended["turn_number"]) == ("finished", 1)
    assert ended["session"]["title"] == "say: hi"
    assert ended["session"]["lifecycle"] == "live"


def test_the_users_tree_is_never_written(shared, project):
    write(project, {"unsaved.txt": "mine"})
    before = contents(project, with_git=True)
    reply = shared.call("POST", "/sessions", creation(shared, project))
    assert "not copied" in reply["notice"]
    session = start_session(shared, project)
    session.answer("run: echo more >> README.md && git commit -qam more && touch new")
    assert not (session.directory / "unsaved.txt").exists()
    assert git(session.directory, "remote", "get-url", "origin") == str(project)
    session.destroy()
    assert contents(project, with_git=True) == before


def test_an_agent_starts_in_the_subdirectory_that_was_named(shared, project):
    commit(project, {"src/main.py": ""})
    session = start_session(shared, project / "src")
    assert session.answer("run: ls") == "main.py\n"


@pytest.mark.parametrize("with_git", [True, False])
def test_a_directory_used_in_place_outlives_its_session(shared, tmp_path, with_git):
    directory = make_repository(tmp_path / "repository") if with_git else tmp_path
    fields = {"create_managed_worktree": False} if with_git else {}
    session = start_session(shared, directory, **fields)
    session.answer("run: echo kept > made.txt")
    session.destroy()
    assert (directory / "made.txt").read_text() == "kept\n"


def test_a_directory_becomes_a_bundle_that_can_be_used_again(shared, tmp_path):
    first = start_session(shared, make_repository(tmp_path / "a" / "my app")).get()["bundle_id"]
    other = start_session(shared, make_repository(tmp_path / "b" / "my app")).get()["bundle_id"]
    assert (first, other) == ("my-app", "my-app-2")
    options = shared.request("GET", "/options")
    assert first in [bundle["id"] for bundle in options.json["bundles"]]
    assert b"/" not in options.body
    assert start_session(shared, bundle_id=first).answer("run: ls") == "README.md\n"


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"idempotency_key": "k"}, "idempotency_key"),
        ({"profile_id": "absent"}, "absent"),
        ({"target_id": "absent"}, "absent"),
        ({"target_id": "docker"}, "disabled"),
        ({"workspace_id": "absent"}, "absent"),
        ({"bundle_id": "absent"}, "absent"),
        ({"project_directory": None}, "bundle_id"),
        ({"project_directory": "relative"}, "absolute"),
        ({"project_directory": "/no/such/directory"}, "/no/such/directory"),
        ({"prompt": " \n"}, "prompt"),
        ({"prompt": 5}, "prompt"),
        ({"title": "x" * 121}, "title"),
        ({"subagents": {"mode": "mjolnir"}}, "subagents.straightforward"),
        ({"review": {"mode": "push"}}, "review"),
        ({"oracle_choice": {"model": "large", "effort": "adaptive"}}, "adaptive"),
        ({"cpus": 0}, "cpus"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused_by_name(shared, project, fields, named):
    before = shared.call("GET", "/daemon")["sessions"]
    refused = shared.request("POST", "/sessions", creation(shared, project, **fields))
    assert refused.status == 400
    assert named in refused.json["error"]
    assert refused.headers["Mj-Api-Version"] == "1"
    assert shared.call("GET", "/daemon")["sessions"] == before


def test_an_agent_that_dies_at_once_is_quoted_and_leaves_nothing(shared, project):
    session = create_session(shared, project, profile_id="broken", prompt="say: never")
    ended = session.wait()
    assert ended["outcome"] == "error"
    assert "127" in ended["message"]
    assert ended["session"]["lifecycle"] == "failed"
    assert ended["session"]["error"] == ended["message"]
    assert session.request("POST", "/prompt", {"text": "hello"}).status == 409
    assert "startup_failed" in [each["data"].get("reason") for each in session.events()]
    assert not session.worker_directory.exists()
    assert not (shared.data_dir / "checkouts" / session.id).exists()
    session.destroy()


def test_an_agent_that_never_opens_a_session_fails_at_a_deadline_naming_the_step(shared, project):
    ended = create_session(shared, project, profile_id="slow", prompt="say: never").wait()
    assert ended["outcome"] == "error"
    assert "session/new" in ended["message"] or "initialize" in ended["message"]


def test_a_starting_session_is_never_idle_and_can_be_destroyed(shared, project):
    session = create_session(shared, project, profile_id="stuck")
    starting = session.until(progress="Starting the agent")
    assert (starting["lifecycle"], starting["is_idle"]) == ("starting", False)
    late = session.wait(timeout_secs=1)
    assert late["outcome"] == "timeout"
    assert "Starting the agent" in late["message"]
    session.destroy()
    assert processes_under(shared.data_dir / "checkouts" / session.id) == []


@pytest.mark.slow
def test_a_filter_that_cannot_run_fails_the_launch_and_never_falls_back(own, project):
    commit(project, {"data.bin": "pointer", ".gitattributes": "*.bin filter=lfs\n"})
    # Git runs the filter on a file that seems to have changed, so even `git status` fails.
    os.utime(project / "data.bin", (0, 0))
    with (own.home / ".gitconfig").open("a") as config:
        config.write('[filter "lfs"]\nsmudge = no-such-lfs smudge\nrequired = true\n')
    ended = create_session(own, project, prompt="run: touch stray").wait()
    assert ended["outcome"] == "error"
    assert "lfs" in ended["message"]
    assert not (project / "stray").exists()


@pytest.mark.slow
def test_an_agent_gets_the_users_umask_and_no_sign_of_a_parent_agent(tmp_path, project):
    daemon = Daemon(tmp_path / "daemon")
    daemon.env["CLAUDECODE"] = "1"
    try:
        session = start_session(daemon.start(umask=0o027), project)
        said = session.answer('run: touch made; echo "${CLAUDECODE-unset} $MJ_SESSION_ID"')
        assert said == f"unset {session.id}\n"
        for name in ("made", "README.md"):
            assert stat.S_IMODE(os.stat(session.directory / name).st_mode) == 0o640
    finally:
        daemon.close()


@pytest.mark.slow
def test_an_edit_to_the_configuration_needs_no_restart(own, project):
    before = own.call("GET", "/options")
    own.configure('[profiles.added]\nkind = "shell"')
    after = own.call("GET", "/options")
    assert after["revision"] != before["revision"]
    assert start_session(own, project, profile_id="added").answer("echo hi") == "hi\n"

    own.configure("[profiles.added]\nknid = 1")
    assert {"id": "added", "harness": "shell"} in own.call("GET", "/options")["profiles"]
    refused = own.request("POST", "/sessions", creation(own, project))
    assert refused.status == 409
    assert "knid" in refused.json["error"]
