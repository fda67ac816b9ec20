"""Landing from repositories, and in moments, that are out of the ordinary."""

import os
from contextlib import closing

import pytest

from mjolnir.cli.files.backups import restore_into
from tests.support.daemon import Daemon, wait_until
from tests.support.landing import land, queue, until
from tests.support.repositories import commit, git, make_repository, write
from tests.support.sessions import start_session


def files(project, branch="main"):
    return git(project, "ls-tree", "--name-only", branch).split()


@pytest.mark.slow
def test_a_repository_with_no_commit_gets_its_first(shared, tmp_path):
    project = make_repository(tmp_path / "empty", {})
    sessions = [start_session(shared, project, prompt=f"run: touch {name}") for name in "ab"]
    assert [each["state"] for each in land(sessions, rounds=0)] == ["landed", "landed"]
    assert (files(project), git(project, "status", "--short")) == (["a", "b"], "")


@pytest.mark.slow
def test_a_task_is_cloned_from_a_bare_repository_and_lands_there(shared, project, tmp_path):
    git(tmp_path, "clone", "--quiet", "--bare", project, bare := tmp_path / "bare.git")
    added = shared.mj(
        "task", "add", "run: touch a", "--profile", "scripted", "--then", "land", cwd=bare
    )
    assert added.returncode == 0, added.stderr
    path = f"/tasks/{added.stdout.strip()}"
    wait_until(lambda: shared.call("GET", path).get("ended_at_ms"), timeout=90)
    assert files(bare) == ["README.md", "a"], shared.call("GET", path)


@pytest.mark.slow
def test_commits_from_a_detached_head_do_not_land_unasked(shared, project):
    git(project, "checkout", "--quiet", "--detach")
    on_main = start_session(shared, project, prompt="run: touch a")
    commit(project, {"experiment": ""})
    astray = start_session(shared, project, prompt="run: touch b")
    refused = shared.mj("land", astray.id, "--check", "true")
    assert (refused.returncode, "not on main" in refused.stderr) == (1, True)
    land([on_main])
    assert files(project) == ["README.md", "a"]
    land([astray], branch="main")
    assert files(project) == ["README.md", "a", "b", "experiment"]


@pytest.mark.slow
def test_a_new_branch_lands_where_it_was_made_wherever_the_person_has_gone(shared, project):
    session = start_session(shared, project, prompt="run: touch a", new_branch="topic")
    git(project, "checkout", "--quiet", "-b", "other")
    land([session])
    assert (files(project), files(project, "other")) == (["README.md", "a"], ["README.md"])


@pytest.mark.slow
def test_a_landing_that_waits_for_the_person_never_locks_their_index(shared, project):
    write(project, {"README.md": "mine\n"})
    session = start_session(shared, project, prompt="run: touch a", include_uncommitted=True)
    before = os.stat(project / ".git").st_mtime_ns
    ids = queue([session], "true")
    assert "README.md" in until(shared, ids, ["waiting"])[0]["reason"]
    assert os.stat(project / ".git").st_mtime_ns == before
    git(project, "commit", "--quiet", "--all", "--message", "Mine")
    assert until(shared, ids)[0]["state"] == "landed"
    assert git(project, "show", "--name-only", "--format=") == "a"


@pytest.mark.slow
def test_a_task_whose_check_would_be_passed_over_is_refused_at_once(shared, project):
    def add(commands, *more):
        commit(project, {".mjolnir.toml": commands})
        return shared.mj("task", "add", "say: hi", "--at", "2999-01-01", *more, cwd=project)

    assert "not trusted" in add('check = "false"').stderr
    assert "cannot be read" in add("check = false'").stderr
    assert add('check = "false"', "--check", "true").returncode == 0
    assert add('setup = "true"').returncode == 0


@pytest.mark.slow
def test_a_backup_waits_for_no_check_and_its_copy_lands_nothing(own, project, tmp_path):
    def add(*arguments):
        return own.mj(
            "task", "add", "--profile", "scripted", *arguments, cwd=project
        ).stdout.strip()

    landing = add("run: touch a", "--check", f"touch {tmp_path}/began; sleep 600", "--then", "land")
    add("say: next", "--after", landing)
    wait_until((tmp_path / "began").exists, timeout=90)
    own.mj("backup", "--out", file := tmp_path / "backup.zip")
    with closing(Daemon(tmp_path / "laptop")) as laptop:
        restore_into(laptop.locations, file)
        backlog = laptop.start().call("GET", "/tasks")
        assert [each["state"] for each in backlog["tasks"]] == ["failed", "queued"]
        assert backlog["paused"]
        assert laptop.call("GET", "/landings")["landings"][0]["state"] == "cancelled"
