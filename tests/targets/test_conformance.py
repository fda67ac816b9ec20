"""The same life on every kind of target."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.daemon import SCRIPTS, TIMEOUT, wait_until
from tests.support.previews import serve, visit
from tests.support.repositories import commit, git, write
from tests.support.running_targets import KINDS, fleet_of
from tests.support.sessions import MESSY_WORK, start_session

FINGERPRINT = (
    "run: git status --porcelain --branch; git stash list; git log --format=%H; "
    "git hash-object README.md c.txt untracked.bin; readlink link"
)


def marked(kind):
    is_slow = kind in ("local", "conch", "ssh-podman")
    return pytest.param(kind, marks=pytest.mark.slow) if is_slow else kind


@pytest.fixture(params=list(map(marked, KINDS)))
def fleet(request, tmp_path):
    with fleet_of(tmp_path, request.param) as fleet:
        fleet.station = fleet.stations[request.param]
        yield fleet


def start(daemon, project, target_id, **fields):
    git(project, "config", "user.name", "Test")
    git(project, "config", "user.email", "test@example.invalid")
    fields = {"project_is_local": True, **fields}
    return start_session(daemon, project, target_id=target_id, **fields)


def move(session, target_id):
    session.post("/move", target_id=target_id)
    arrived = session.wait()
    assert (arrived["outcome"], arrived["session"]["target_id"]) == ("finished", target_id), arrived


def type_in_its_shell(daemon, session, line):
    """The exit status of `mj shell`."""
    near, far = os.openpty()
    argv = [SCRIPTS / "mj", "shell", "--session", session.id]
    try:
        os.write(near, f"{line}\n".encode())
        streams = {"stdin": far, "stdout": far, "stderr": far}
        return subprocess.run(argv, env=daemon.env, timeout=TIMEOUT, **streams).returncode
    finally:
        os.close(near)
        os.close(far)


def test_a_turn_outlives_the_daemon_and_the_link_and_its_work_comes_out(fleet, project):
    daemon, station = fleet.daemon, fleet.station
    session = start(daemon, project, station.id, prompt=MESSY_WORK)
    agent = session.answer("pid")
    counting, queued = session.prompt("count: 150 30"), session.prompt("pid", queue=True)
    session.until_said("5 ")
    station.cut_link(daemon)
    session.until_said("20 ")
    daemon.kill()
    daemon.start()
    assert session.wait(counting)["final_message"].split() == [str(n) for n in range(1, 151)]
    assert session.wait(queued)["final_message"] == agent

    assert session.request("PUT", "/files?path=in.bin", b"\0\xff" * 2**20).status == 200
    assert session.request("GET", "/files?path=in.bin").body == b"\0\xff" * 2**20
    assert type_in_its_shell(daemon, session, "test -t 0 && test -f in.bin && exit 7; exit 1") == 7
    assert b"+unstaged" in session.request("GET", "/diff").body
    assert visit(serve(session)["url"], body=b"\0\xff" * 2**20).body == b"\0\xff" * 2**20
    session.answer("run: kill $(cat server.pid); rm server.py server.pid")
    assert session.post("/export", kind="branch", branch="done")["remote"] == "origin"
    assert git(project, "show", "done:c.txt") == "committed"
    session.destroy()
    assert station.remains(session.id) == []


@pytest.mark.slow
def test_a_session_is_suspended_resumed_and_moved_with_its_work_and_conversation(fleet, project):
    daemon, station = fleet.daemon, fleet.station
    session = start(daemon, project, station.id, prompt=MESSY_WORK)
    before = session.answer(FINGERPRINT)
    session.suspend()
    assert station.remains(session.id) == []
    shutil.rmtree(project)
    session.resume()
    assert session.answer(FINGERPRINT) == before
    move(session, "localhost")
    assert station.id == "local" or station.remains(session.id) == []
    assert session.answer(FINGERPRINT) == before
    assert session.answer("recall") == " | ".join([MESSY_WORK, *[FINGERPRINT] * 3, "recall"])


def test_one_session_visits_every_kind_of_target(tmp_path, project):
    stops = ("openssh", "podman", "kubernetes")
    with fleet_of(tmp_path, *stops) as fleet:
        session = start(fleet.daemon, project, "localhost", prompt=MESSY_WORK)
        before = session.answer(FINGERPRINT)
        for stop in (*stops, "localhost"):
            move(session, stop)
            assert session.answer(FINGERPRINT) == before
        assert session.answer("recall") == " | ".join([MESSY_WORK, *[FINGERPRINT] * 5, "recall"])
        assert [each.remains(session.id) for each in fleet.stations.values()] == [[]] * 3


def test_a_lost_kubernetes_pod_comes_back_from_its_checkpoint(tmp_path, project):
    with fleet_of(tmp_path, "kubernetes") as fleet:
        station = fleet.stations["kubernetes"]
        session = start(fleet.daemon, project, "kubernetes", prompt=MESSY_WORK)
        before = session.answer(FINGERPRINT)
        session.post("/checkpoint")
        [pod] = station.remains(session.id)
        station.engine.evict(pod)
        wait_until(lambda: station.remains(session.id) not in ([], [pod]), "another pod")
        assert session.wait()["outcome"] == "finished"
        assert session.answer(FINGERPRINT) == before


@pytest.mark.slow
def test_a_host_out_of_reach_fails_nothing_delays_nobody_and_loses_no_record(tmp_path, project):
    with fleet_of(tmp_path, "openssh") as fleet:
        daemon, proxy = fleet.daemon, fleet.stations["openssh"].sshd.proxy
        far, near = start(daemon, project, "openssh"), start(daemon, project, "localhost")
        turn = far.prompt("count: 60 30")
        proxy.refusing = True
        proxy.cut()
        wait_until(lambda: far.wait(turn, timeout_secs=1)["relay"]["state"] == "unreachable")
        shown = far.get()
        assert (shown["lifecycle"], shown["has_error"]) == ("live", False)
        assert shown["activity_state"]["state"] == "unknown"
        assert near.answer("say: here") == "here"
        assert far.request("GET", "/diff").status == 503

        assert "problem" in daemon.call("GET", "/hosts")["targets"][-1]
        options = daemon.request("GET", "/options")
        assert options.json["targets"][-1]["availability"] == "unavailable"
        assert not any(word in options.body for word in (b"127.0.0.1", b"/", b"identity"))
        proxy.restore()
        assert far.wait(turn)["final_message"].split() == [str(n) for n in range(1, 61)]

        proxy.refusing = True
        proxy.cut()
        far.post("/suspend", acknowledge_unpublished_work=True)
        wait_until(lambda: "Waiting for the target" in far.get().get("progress", ""))
        proxy.restore()
        assert far.wait()["session"]["lifecycle"] == "suspended"


@pytest.mark.slow
def test_a_worker_left_on_a_host_is_fenced_listed_and_removed_later(tmp_path, project):
    """The destination's setup holds the move open, after the source has been let go of."""
    pause = f"test ! -e {tmp_path}/armed || until test -e {tmp_path}/go; do sleep 0.05; done"
    toml = f'[projects.p]\ndirectory = "{project}"\nsetup = "{pause}"\n'
    with fleet_of(tmp_path, "conch", toml=toml) as fleet:
        daemon, station = fleet.daemon, fleet.stations["conch"]
        session = start(daemon, project, "conch", prompt="say: before")
        (tmp_path / "armed").touch()
        session.post("/move", target_id="localhost")
        wait_until(lambda: "Running the setup command" in session.get().get("progress", ""))
        station.sshd.proxy.refusing = True
        station.sshd.proxy.cut()
        (tmp_path / "go").touch()
        assert session.wait()["outcome"] == "finished"
        session.suspend()
        session.resume()
        station.sshd.proxy.restore()

        assert session.answer("recall") == "say: before | recall"
        [stray] = daemon.call("GET", "/recover")["workers"]
        assert (stray["reason"], stray["target_id"]) == ("superseded", "conch")
        assert daemon.request("POST", f"/recover/{session.id}/adopt").status == 409
        [source] = session.get("/move-sources")["sources"]
        cleanup = ("move-sources", "--session", session.id, "--cleanup", source["id"], "--yes")
        wait_until(lambda: daemon.mj(*cleanup).returncode == 0)
        assert station.remains(session.id) == []
        assert session.answer("say: still here") == "still here"


@pytest.mark.slow
def test_on_an_ssh_host_a_project_directory_is_the_hosts_and_must_be_git(tmp_path, project):
    with fleet_of(tmp_path, "openssh") as fleet:
        session = start_session(fleet.daemon, project, target_id="openssh")
        assert session.directory.is_relative_to(tmp_path / "openssh")
        assert fleet.daemon.call("GET", "/options")["bundles"] == []
        body = {"profile_id": "shell", "target_id": "openssh", "project_directory": str(tmp_path)}
        assert fleet.daemon.request("POST", "/sessions", body).status == 400
        smoke = fleet.daemon.mj("doctor", "--smoke", "--json").stdout
        assert '"id": "smoke openssh", "status": "ready"' in smoke
        assert "ssh-bare" in fleet.daemon.mj("hosts").stdout


@pytest.mark.slow
def test_a_hosts_project_is_pushed_from_that_host_wherever_the_session_is(tmp_path, project):
    hook = project / ".git" / "hooks" / "post-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f'#!/bin/sh\necho "$HOME" > {tmp_path}/pusher\n')
    hook.chmod(0o755)
    with fleet_of(tmp_path, "conch") as fleet:
        session = start(fleet.daemon, project, "conch", project_is_local=False, prompt=MESSY_WORK)
        move(session, "localhost")
        assert session.post("/export", kind="branch", branch="done")["remote"] == "origin"
        assert git(project, "show", "done:c.txt") == "committed"
        assert (tmp_path / "pusher").read_text() == f"{fleet.stations['conch'].sshd.home}\n"


@pytest.mark.slow
def test_workers_on_a_host_outlive_the_store_and_are_adopted_or_destroyed(tmp_path, project):
    git(project, "config", "core.sshCommand", "false")
    with fleet_of(tmp_path, "conch") as fleet:
        daemon, station = fleet.daemon, fleet.stations["conch"]
        kept = start(daemon, project, "conch", prompt="say: early")
        unwanted = start(daemon, project, "conch")
        daemon.kill()
        for file in Path(daemon.locations.database).parent.glob("mjolnir.sqlite3*"):
            file.unlink()
        station.sshd.proxy.refusing = True
        daemon.start()
        assert "The target conch was not searched" in daemon.mj("recover", "scan").stderr

        station.sshd.proxy.restore()
        wait_until(lambda: not daemon.call("GET", "/recover")["unsearched"])
        assert daemon.call("POST", f"/recover/{kept.id}/adopt")["target_id"] == "conch"
        left = daemon.call("POST", f"/recover/{unwanted.id}/destroy", {"confirm": unwanted.id})
        assert (left["workers"], station.remains(unwanted.id)) == ([], [])
        move(kept, "localhost")
        assert kept.answer("recall") == "say: early | recall"
        assert "sshcommand" not in git(kept.directory, "config", "--local", "--list")


@pytest.mark.slow
def test_a_login_is_staged_without_its_refresh_token_and_reaches_no_archive(tmp_path, project):
    home = tmp_path / "claude-home"
    login = '{"claudeAiOauth": {"accessToken": "access-secret", "refreshToken": "refresh-secret"}}'
    write(home, {".credentials.json": login, "skills/a/SKILL.md": "", "history.jsonl": "private"})
    commit(project, {".gitignore": ".env\n"})
    write(project, {".env": "env-secret"})
    toml = f'[projects.p]\ndirectory = "{project}"\ncopy = [".env"]\n'
    with fleet_of(tmp_path, "conch", toml=toml) as fleet:
        config = fleet.daemon.config_dir / "config.toml"
        private = 'kind = "acp"\nhome_variable = "SCRIPTED_AGENT_HOME"'
        config.write_text(config.read_text().replace(private, f'kind = "claude"\nhome = "{home}"'))
        session = start(fleet.daemon, project, "conch")
        listed = session.answer('run: cd "$CLAUDE_CONFIG_DIR"; find . -type f | sort; wc -c .cred*')
        assert listed.split()[:-2] == ["./.credentials.json", "./skills/a/SKILL.md"]
        [staged] = (tmp_path / "conch").glob("*/workers/*/staged-home/.credentials.json")
        assert "access-secret" in staged.read_text()
        assert "refresh-secret" not in staged.read_text()
        assert staged.stat().st_mode & 0o777 == 0o600
        session.suspend()
        session.resume()
        assert (session.directory / ".env").read_text() == "env-secret"
        search = ["grep", "-rlE", "(access|refresh)-secret", fleet.daemon.data_dir]
        assert subprocess.run(search, capture_output=True).stdout == b""
