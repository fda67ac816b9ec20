"""No service manager runs here. systemd itself reads the unit, and a stand-in runs it."""

import os
import plistlib
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mjolnir.client.services import service_for
from mjolnir.client.services.base import Program, process_id
from mjolnir.client.services.launchd import Launchd
from mjolnir.client.services.systemd import Systemd
from mjolnir.locations import Locations
from tests.support import systemctl
from tests.support.daemon import Daemon
from tests.support.sessions import start_session

AWKWARD = '/home/Zoë O\'Neil/50%h "of" $HOME\\n'
PROGRAM = Program(["/bin/sh", AWKWARD], {"PATH": AWKWARD, "TWO": "a\nExecStop=b"}, 0o027)

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="installs a systemd unit")


def stand_in(directory, name, script):
    directory.mkdir(exist_ok=True)
    (directory / name).write_text(f"#!/bin/sh\n{script}\n")
    (directory / name).chmod(0o755)
    return f"{directory}:/usr/bin:/bin"


@pytest.fixture
def daemon(tmp_path):
    daemon = Daemon(tmp_path / "a user")
    script = f'exec {shlex.join([sys.executable, "-I", "-S", systemctl.__file__])} "$@"'
    daemon.env |= {"PATH": stand_in(tmp_path / "bin", "systemctl", script), "AN_API_KEY": "sk-123"}
    yield daemon
    daemon.close()


def units(daemon):
    return list(daemon.home.glob(".config/systemd/user/*"))


def is_supervised(daemon):
    return daemon.wait_ready().pid == int((daemon.home / "pid").read_text())


@pytest.mark.slow
@linux_only
def test_a_turn_outlives_installing_restarting_and_uninstalling(daemon, project, tmp_path):
    assert daemon.mj("daemon", "start").returncode == 0
    session = start_session(daemon.wait_ready(), project)
    turn = session.prompt(f"until: {tmp_path / 'go'}")
    installed = daemon.mj("service", "install", "--env", "MJ_WATCH_BELOW_PID")
    assert installed.returncode == 0, installed.stderr
    [unit] = units(daemon)
    assert (is_supervised(daemon), "sk-123" in unit.read_text()) == (True, False)
    assert daemon.mj("daemon", "restart").returncode == 0
    assert is_supervised(daemon)
    assert daemon.mj("service", "uninstall").returncode == 0
    assert (is_supervised(daemon), units(daemon)) == (False, [])
    calls = (daemon.home / "calls").read_text().split()
    assert calls == ["enable", "restart", "show", "restart", "show", "disable"]
    (tmp_path / "go").touch()
    assert session.wait(turn)["final_message"] == "waiting done"


@linux_only
def test_what_is_refused_leaves_no_unit(daemon):
    assert "secrets.toml" in daemon.mj("service", "install", "--env", "AN_API_KEY").stderr
    (daemon.home / "no-bus").touch()
    failed = daemon.mj("service", "install")
    assert (failed.returncode, "Failed to connect to bus" in failed.stderr) == (1, True)
    assert units(daemon) == []


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_reads_the_unit_as_it_was_meant(tmp_path):
    environ = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path), "PATH": os.defpath}
    unit = tmp_path / "mjolnir.service"
    unit.write_bytes(Systemd("mjolnir", Locations.find(environ), environ).definition(PROGRAM))

    def verify(level):
        command = ["systemd-analyze", "--user", "verify", unit]
        env = environ | {"SYSTEMD_LOG_LEVEL": level}
        return subprocess.run(command, env=env, capture_output=True, text=True, check=True)

    assert "mjolnir.service" not in verify("warning").stderr
    read = [line.strip() for line in verify("debug").stdout.splitlines()]
    for line in ("KillMode: process", "OOMPolicy: continue", "Restart: on-failure", "UMask: 0027"):
        assert line in read
    assert {f"Environment: PATH={AWKWARD}", "Environment: TWO=a"} <= set(read)
    [command] = [line for line in read if line.startswith("Command Line: ")]
    assert shlex.split(command)[-1].replace("\\$", "$") == AWKWARD.replace("$", "$$")


def test_the_launchd_agent_leaves_workers_running(tmp_path):
    # As launchd does, it still has the agent for a moment after `bootout`.
    script = """echo "$@" >> "$HOME/calls"; cd
        case $1 in
        print) [ ! -e gone ] && : > gone ;;
        bootstrap) [ -e gone ] ;;
        kickstart) echo 4242 ;;
        esac"""
    environ = {"HOME": str(tmp_path), "PATH": stand_in(tmp_path, "launchctl", script)}
    agent = Launchd("mjolnir", Locations.find(environ), environ)
    read = plistlib.loads(agent.definition(PROGRAM))
    assert (read["AbandonProcessGroup"], read["KeepAlive"]) == (True, {"SuccessfulExit": False})
    assert (read["ProgramArguments"], read["EnvironmentVariables"], read["Umask"]) == PROGRAM
    assert agent.file == tmp_path / "Library/LaunchAgents" / f"{read['Label']}.plist"
    agent.enable()
    assert agent.start() == 4242
    domain = f"gui/{os.getuid()}"
    assert (tmp_path / "calls").read_text().splitlines() == [
        f"bootout {domain}/local.mjolnir",
        *[f"print {domain}/local.mjolnir"] * 2,
        f"enable {domain}/local.mjolnir",
        f"bootstrap {domain} {agent.file}",
        f"kickstart -p {domain}/local.mjolnir",
    ]


def test_a_main_pid_of_zero_is_no_process():
    assert [process_id(each) for each in ("0\n", "", "pid: 17\n")] == [None, None, 17]


def test_each_data_directory_has_a_service_of_its_own():
    def name(**variables):
        environ = {"HOME": "/home/me", **variables}
        return Path(service_for(Locations.find(environ), environ).file).stem.removeprefix("local.")

    assert (name(), name(MJ_INSTANCE="work")) == ("mjolnir", "mjolnir-work")
    assert len({name(), name(MJ_DATA_DIR="/one"), name(MJ_DATA_DIR="/two")}) == 3


def test_the_service_keeps_where_agents_have_their_homes(daemon):
    daemon.env |= {"CLAUDE_CONFIG_DIR": "/homes/claude-work", "KIRO_HOME": "/homes/kiro"}
    printed = daemon.mj("service", "install", "--print").stdout
    assert ("/homes/claude-work" in printed, "/homes/kiro" in printed) == (True, True)
