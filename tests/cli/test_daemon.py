import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.canned_server import answer, canned_server
from tests.support.daemon import is_running


def pid_of(machine, *flags):
    return json.loads(machine.mj("daemon", "status", "--json", *flags).stdout)["pid"]


def test_looking_never_starts_the_daemon(machine):
    status, info, stop = (
        machine.mj(*line.split()) for line in ("daemon status", "api-info", "daemon stop")
    )
    assert [status.returncode, info.returncode, stop.returncode] == [1, 1, 0]
    assert "not running" in status.stderr
    assert "cannot connect" in info.stderr
    assert not machine.data_dir.exists()


def test_a_started_daemon_owes_nothing_to_the_directory_or_session_it_was_started_from(machine):
    for module in ("twisted", "attrs", "mjolnir"):
        (machine.project / f"{module}.py").write_text("raise SystemExit('loaded from the cwd')")
    before = sorted(machine.project.iterdir())
    machine.env |= {"MJ_SESSION_ID": "s", "MJ_WORKER_MARK": "m", "MJ_DATA_DIR": "../data"}
    result = machine.mj("-i", "side", "daemon", "start", cwd=machine.project)
    assert result.returncode == 0, result.stderr
    assert "MJ_DATA_DIR outranks --instance" in result.stderr
    status = machine.call("GET", "/daemon", local=True)
    assert status["instance"] == "side"
    environment = psutil.Process(status["pid"]).environ()
    assert "MJ_SESSION_ID" not in environment
    assert environment["MJ_WORKER_MARK"] == "daemon"
    assert sorted(machine.project.iterdir()) == before
    assert Path(machine.locations.log_file).read_text()


@pytest.mark.slow
def test_racing_commands_share_one_daemon_which_restarts_and_stops(machine):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(machine.mj, ["options", "sessions", "options"]))
    assert [result.returncode for result in results] == [0, 0, 0], results
    first = pid_of(machine)
    assert machine.mj("daemon", "restart").returncode == 0
    assert pid_of(machine) != first
    assert machine.mj("daemon", "stop").returncode == 0
    assert machine.mj("daemon", "status").returncode == 1


def test_the_reason_that_the_daemon_cannot_start_is_shown(machine):
    machine.configure("[phone]\nenabeld = true")
    result = machine.mj("daemon", "start")
    assert result.returncode == 1
    assert "enabeld" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_restart_keeps_a_daemon_that_could_not_start_again(machine):
    assert machine.mj("daemon", "start").returncode == 0
    running = pid_of(machine)
    machine.configure("[phone]\nenabeld = true")
    result = machine.mj("daemon", "restart")
    assert (result.returncode, "enabeld" in result.stderr) == (1, True)
    assert pid_of(machine) == running


def test_a_daemon_that_cannot_be_asked_to_stop_is_signalled(machine):
    machine.data_dir.mkdir()
    script = (
        "import fcntl, os, sys; lock = open(sys.argv[1], 'w'); fcntl.flock(lock, fcntl.LOCK_EX);"
        "print(os.getpid(), file=lock, flush=True); print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", script, machine.locations.lock_file]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as old:
        old.stdout.readline()
        assert machine.mj("daemon", "stop").returncode == 0
        assert old.wait(30) == -15


def test_the_id_in_a_lock_that_nobody_holds_is_never_signalled(machine):
    machine.data_dir.mkdir()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        Path(machine.locations.lock_file).write_text(f"{bystander.pid}\n")
        assert "not running" in machine.mj("daemon", "stop").stdout
        assert is_running(bystander.pid)


def test_api_info_names_the_address_and_then_a_missing_token(machine):
    machine.start()
    assert machine.mj("api-info").stdout.splitlines() == [
        f"base url    {machine.url}/api/v1",
        f"token file  {machine.locations.token_file}",
        "version     Mjolnir API 1",
    ]
    os.unlink(machine.locations.token_file)
    result = machine.mj("api-info")
    assert (result.returncode, "token is missing" in result.stderr) == (1, True)


def test_with_the_viewer_disabled_api_info_says_so_and_mj_still_works(machine):
    machine.configure("[phone]\nenabled = false")
    assert machine.mj("sessions").returncode == 0
    assert "viewer is disabled" in machine.mj("api-info").stderr
    assert "disabled" in machine.mj("daemon", "status").stdout


@pytest.mark.parametrize(
    ("version", "words"),
    [(None, "mj daemon restart"), ("2", "API version 2"), ("1", "cannot connect to the API")],
)
def test_api_info_probes_before_it_looks_for_the_token(machine, version, words):
    machine.data_dir.mkdir()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        viewer = {"state": "serving", "url": f"http://127.0.0.1:{deaf.getsockname()[1]}"}
        reply = answer({"viewer": viewer, "token_file": "/absent"}, version=version)
        with canned_server(machine.locations.socket, reply):
            result = machine.mj("api-info")
    assert (result.returncode, result.stdout) == (1, "")
    assert words in result.stderr
    assert "token" not in result.stderr.replace(str(machine.root), "")
