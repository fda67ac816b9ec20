"""The landing queue, through a real daemon and `mj`."""

import subprocess

import pytest

from tests.support.crashing_daemon import LOST, CrashingDaemon
from tests.support.daemon import SCRIPTS, wait_until
from tests.support.landing import commit, land, queue, until
from tests.support.repositories import git, write
from tests.support.running_targets import fleet_of
from tests.support.sessions import scripted_profile, start_session

NOT_BOTH = "echo both are here; ! test -e a -a -e b"


def subjects(project, branch="main"):
    return git(project, "log", "--format=%s", branch).splitlines()


def test_two_changes_that_fail_together_never_both_land(shared, project):
    first, second, third = (
        start_session(shared, project, prompt=f"run: touch {name}", title=f"add {name}.")
        for name in "abc"
    )
    named = [word for each in (first, second, third) for word in ("-s", each.id)]
    done = shared.mj("land", *named, "--check", NOT_BOTH, "--rounds", "1", timeout=120)
    assert done.returncode == 1, done.stderr
    assert "kept out, with its work intact: the check failed" in done.stdout
    assert subjects(project)[:2] == ["Add c", "Add a"]
    assert git(project, "status", "--short") == ""
    assert [(project / name).exists() for name in "abc"] == [True, False, True]
    assert (second.directory / "b").exists()
    [_, request] = second.texts("user")
    assert "    both are here" in request

    assert [each.get()["status"] for each in (first, third)] == ["landed", "landed"]
    first.post("/suspend")
    rows = shared.call("GET", "/cost/landed")["rows"]
    assert sum(row["landed"] for row in rows) >= 2
    assert sum(row["kept_out"] for row in rows) >= 1


@pytest.mark.slow
def test_an_agent_that_fixes_its_change_lands_it(own, project):
    own.configure(scripted_profile("fixer", "always=run: echo x >> tries"))
    session = start_session(own, project, profile_id="fixer", prompt="Count the tries")
    [landed] = land([session], 'test "$(wc -l < tries)" = 3')
    assert (landed["state"], landed["rounds"]) == ("landed", 2)
    assert landed["commit"] == git(project, "rev-parse", "HEAD")
    assert subjects(project)[:3] == [*["Fix for main: Count the tries"] * 2, "Count the tries"]


@pytest.mark.slow
def test_a_session_lands_twice_and_a_squash_is_one_commit(shared, project):
    work = "run: for n in 1 2; do echo $n > f; git add f; git commit -qm step-$n; done"
    session = start_session(shared, project, prompt=work, title="Count")
    commit(project, "Meanwhile", other="")
    land([session], squash=True)
    assert subjects(project)[:2] == ["Count", "Meanwhile"]
    assert "- step-1\n- step-2" in git(project, "log", "-1", "--format=%b")
    tip = git(project, "rev-parse", "HEAD")
    assert land([session])[0]["commit"] == tip
    session.answer("run: echo 3 > f; git commit -qam step-3")
    assert session.get()["status"] == "finished"
    session.suspend()
    assert land([session], rounds=0)[0]["state"] == "landed"
    assert subjects(project)[:2] == ["step-3", "Count"]
    assert (project / "f").read_text() == "3\n"


def test_the_persons_edits_are_never_touched_and_an_overlap_waits(shared, project):
    commit(project, "Base", same="base\n", own="base\n")
    session = start_session(shared, project, prompt="run: echo agent > same; echo agent > new")
    write(project, {"same": "person\n", "own": "person\n", "new": "untracked\n"})
    git(project, "add", "own")
    ids = queue([session], "true")
    [waiting] = until(shared, ids, ["waiting"])
    assert waiting["reason"] == f"you have uncommitted changes to new, same in {project}"
    assert (project / "same").read_text() == "person\n"
    git(project, "checkout", "same")
    (project / "new").unlink()
    assert until(shared, ids)[0]["state"] == "landed"
    assert git(project, "status", "--short") == "M  own"
    assert (project / "same").read_text() == "agent\n"


@pytest.mark.slow
def test_a_branch_that_moves_during_the_check_is_checked_again(shared, project, tmp_path):
    session = start_session(shared, project, prompt="run: touch a")
    began, go = tmp_path / "began", tmp_path / "go"
    ids = queue(
        [session], f"touch {began}; until test -e {go}; do sleep .05; done; {NOT_BOTH}", rounds=0
    )
    wait_until(began.exists)
    commit(project, "Mine", b="")
    go.touch()
    assert until(shared, ids)[0]["state"] == "failed"
    assert subjects(project)[0] == "Mine"


@pytest.mark.slow
def test_an_ignored_file_cannot_make_the_check_pass_and_no_change_is_no_success(shared, project):
    hider = start_session(shared, project, prompt="run: echo secret > .gitignore; touch secret")
    idler = start_session(shared, project, prompt="say: all done")
    hidden, idle = land([hider, idler], "test -e secret", rounds=0)
    assert hidden["reason"] == "the check failed with exit status 1"
    assert (idle["state"], idle["reason"]) == ("failed", "the session has changed nothing")


@pytest.mark.slow
def test_a_push_is_asked_for_and_never_forced(shared, project, tmp_path):
    remote = tmp_path / "remote.git"
    git(tmp_path, "clone", "--quiet", "--bare", project, remote)
    git(project, "remote", "add", "origin", remote)
    git(project, "checkout", "--quiet", "-b", "elsewhere")
    a, b, c = (
        start_session(shared, project, prompt=f"run: touch {name}", title=name) for name in "abc"
    )
    land([a], branch="main")
    assert (subjects(project)[0], subjects(remote)[0]) == ("A", subjects(project, "HEAD")[0])
    land([b], branch="main", push=True)
    assert subjects(remote)[:2] == ["B", "A"]
    commit(project, "Theirs", theirs="")
    git(project, "push", "--quiet", "--force", "origin", "HEAD:main")
    done = shared.mj("land", c.id, "--check", "true", "--branch", "main", "--push")
    assert (done.returncode, "but it was not pushed" in done.stdout) == (1, True)
    assert subjects(remote)[0] == "Theirs"


@pytest.mark.slow
def test_a_landing_can_be_cancelled_and_bad_requests_queue_nothing(shared, project, session):
    session.answer("run: touch a")
    for fields, status in [
        ({"check": None}, 409),
        ({"branch": "absent"}, 409),
        ({"rounds": 99}, 400),
    ]:
        body = {"session_ids": [session.id], "check": "true", **fields}
        assert shared.request("POST", "/landings", body).status == status
    until(shared, queue([session], "sleep 600"), ["checking"])
    assert "cancelled" in shared.mj("landings", session.id, "--cancel").stdout
    assert land([session])[0]["state"] == "landed"


@pytest.mark.slow
def test_a_waiting_mj_land_carries_on_through_a_killed_daemon(own, project, tmp_path):
    session = start_session(own, project, prompt="run: touch a", title="Once")
    began, go = tmp_path / "began", tmp_path / "go"
    check = f"touch {began}; until test -e {go}; do sleep .05; done"
    argv = [f"{SCRIPTS}/mj", "land", session.id, "--check", check]
    with subprocess.Popen(argv, env=own.env, stderr=subprocess.DEVNULL) as waiting:
        wait_until(began.exists)
        own.kill()
        go.touch()
        own.start()
        assert waiting.wait(60) == 0
    assert subjects(project).count("Once") == 1


@pytest.mark.slow
def test_a_kill_after_any_step_lands_the_change_once(tmp_path, project):
    with CrashingDaemon(tmp_path / "crashing") as daemon:
        session = start_session(daemon, project, prompt="run: touch a", title="Once")
        commit(project, "Meanwhile", other="")
        for kind in ("sync", "try_landing"):
            points = [f"after {kind}/{step}" for stage in daemon.chains[kind] for step in stage]
            with daemon.striking("daemon", points):
                while kind == "sync" and len(daemon.struck) < len(points):
                    reply = session.request("POST", "/sync", {})
                    assert reply.status == LOST, reply.body
                if kind == "try_landing":
                    body = {"session_ids": [session.id], "check": "true"}
                    daemon.request("POST", "/landings", body)
                    wait_until(lambda: session.get()["status"] == "landed", timeout=120)
        assert subjects(project)[:2] == ["Once", "Meanwhile"]


@pytest.mark.parametrize("kind", ["sandbox", "openssh"])
@pytest.mark.slow
def test_a_session_on_another_target_syncs_and_is_checked_there(kind, tmp_path, project):
    with fleet_of(tmp_path, kind) as fleet:
        session = start_session(
            fleet.daemon, project, target_id=kind, project_is_local=True, prompt="run: touch a"
        )
        commit(project, "One", one="")
        assert session.post("/sync")["commits"] == 1
        commit(project, "Two", two="")
        [landed] = land([session], "test -e a -a -e one -a -e two", rounds=0)
        assert landed["state"] == "landed", landed
        assert (project / "a").exists()


@pytest.mark.parametrize("home", ["url", "host"])
@pytest.mark.slow
def test_a_branch_that_is_not_on_this_machine(home, tmp_path, project):
    remote = tmp_path / "remote.git"
    git(tmp_path, "clone", "--quiet", "--bare", project, remote)
    bundle = (
        '[bundles.far]\nprimary_repo = "far"\n'
        'repositories = [{ id = "far", github = "example/far", destination = "far" }]\n'
    )
    with fleet_of(tmp_path, "openssh", toml=bundle) as fleet:
        rewrite = f'[url "file://{remote}"]\ninsteadOf = https://github.com/example/far.git\n'
        with (fleet.daemon.home / ".gitconfig").open("a") as settings:
            settings.write(rewrite)
        where = (
            {"bundle_id": "far"} if home == "url" else {"project": project, "target_id": "openssh"}
        )
        one, other = (
            start_session(fleet.daemon, prompt=f"run: echo {each} > a", **where) for each in "12"
        )
        wait_until(lambda: one.get().get("conflicts") == [{"with": other.id, "paths": ["a"]}])
        landings = land([one, other], rounds=0, push=home == "url")
        assert [each["state"] for each in landings] == ["landed", "failed"]
        assert git(remote if home == "url" else project, "show", "main:a") == "1"
