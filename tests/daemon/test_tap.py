import os
import socket
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from mjolnir.locations import Locations
from mjolnir.system.unix_socket import socket_address
from tests.support.daemon import SCRIPTS, Daemon


@pytest.fixture
def daemon(tmp_path):
    with closing(Daemon(tmp_path)) as daemon:
        yield daemon


def daemonise(daemon, *arguments):
    return subprocess.run(
        [SCRIPTS / "twistd", "--pidfile=", "mjolnir", *arguments],
        env=daemon.env,
        cwd=daemon.home,
        capture_output=True,
        text=True,
    )


def refusal(daemon, *arguments):
    """The one line that a daemon which will not start prints."""
    run = daemonise(daemon, *arguments)
    assert (run.returncode, run.stdout) == (1, "")
    (line,) = run.stderr.splitlines()
    return line


@pytest.mark.slow
def test_a_daemonised_daemon_keeps_its_lock_and_a_second_one_names_it(daemon):
    assert daemonise(daemon).returncode == 0
    daemon.wait_ready()
    assert int(Path(daemon.locations.lock_file).read_text()) == daemon.pid
    assert f"(pid {daemon.pid})" in refusal(daemon)
    assert daemon.call("GET", "/daemon")["pid"] == daemon.pid


def test_the_data_directory_is_private(daemon):
    daemon.start(umask=0)
    for path in (daemon.data_dir, *daemon.data_dir.iterdir()):
        assert path.stat().st_mode & 0o077 == 0, path


@pytest.mark.slow
def test_the_token_survives_a_crash_until_its_file_is_deleted(daemon):
    old = {"Authorization": f"Bearer {daemon.start().token}"}
    daemon.kill()
    assert daemon.start().request("GET", "/daemon", headers=old).status == 200
    os.unlink(daemon.locations.token_file)
    daemon.stop()
    assert daemon.start().request("GET", "/daemon", headers=old).status == 401
    assert daemon.request("GET", "/daemon").status == 200
    assert "Traceback" not in daemon.log


@pytest.mark.slow
def test_a_data_directory_may_be_longer_than_a_socket_address(tmp_path):
    with Daemon(tmp_path, data_dir=tmp_path / ("long" * 40)) as daemon:
        assert daemon.call("GET", "/daemon", local=True)["pid"] == daemon.pid
        daemon.stop()
        assert not os.path.exists(daemon.locations.socket)


@pytest.mark.slow
def test_an_instance_has_its_own_directories(daemon):
    del daemon.env["MJ_DATA_DIR"]
    daemon.locations = Locations.find(daemon.env, "work")
    daemon.start("--instance", "work")
    assert (daemon.home / ".local/share/mjolnir/instances/work/daemon.sock").is_socket()
    assert "instance name '../x'" in refusal(daemon, "-i", "../x")


@pytest.mark.skipif(not psutil.LINUX, reason="reads another process's limits")
def test_a_low_descriptor_limit_is_raised(daemon):
    subprocess.run(
        "ulimit -Sn 100 && twistd --pidfile= mjolnir",
        shell=True,
        env=daemon.env,
        cwd=daemon.home,
        check=True,
    )
    soft, hard = psutil.Process(daemon.wait_ready().pid).rlimit(psutil.RLIMIT_NOFILE)
    assert soft == min(hard, 10240)


def test_a_bad_configuration_is_one_line(daemon):
    daemon.configure('[phone]\nbind = "127.0.0.1:0"\nenabeld = true')
    line = refusal(daemon)
    assert all(word in line for word in ("config.toml", "enabeld", "enabled"))


def test_a_configuration_warning_is_logged(daemon):
    daemon.configure('theme = "no such theme"')
    assert "theme" in daemon.start().log


@pytest.mark.slow
def test_a_newer_store_is_refused_untouched(daemon):
    daemon.start().stop()
    database = Path(daemon.locations.database)
    with closing(sqlite3.connect(database)) as connection:
        connection.execute("PRAGMA user_version = 9999")
    before = database.read_bytes()
    assert "newer" in refusal(daemon)
    assert database.read_bytes() == before


@pytest.mark.slow
def test_a_data_directory_that_cannot_be_made_is_one_line(daemon):
    daemon.data_dir.write_text("")
    assert refusal(daemon) == f"mjolnir: cannot use {daemon.data_dir}: File exists"


@pytest.mark.slow
def test_another_program_keeps_its_socket(daemon):
    with socket.socket(socket.AF_UNIX) as other:
        daemon.data_dir.mkdir()
        with socket_address(daemon.locations.socket) as address:
            other.bind(address)
        other.listen()
        assert "another program answers" in refusal(daemon)
        assert Path(daemon.locations.socket).is_socket()
