"""This machine's jobs are forked from one process, whose death costs nothing."""

import shlex
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial

import psutil
import pytest
from twisted.internet.defer import Deferred, gatherResults

from mjolnir.model.errors import JobDied
from mjolnir.relay.jobs import run_job
from mjolnir.targets.job_server import JobServer
from tests.support.daemon import Daemon, is_running, wait_until
from tests.support.processes import job_server_of, local_jobs
from tests.support.real_reactor import on_a_reactor
from tests.support.repositories import make_repository
from tests.support.sessions import start_session


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    root = tmp_path_factory.mktemp("jobs")
    with Daemon(root) as daemon:
        yield start_session(daemon, make_repository(root / "project"))
        assert "Traceback" not in daemon.log, daemon.log


@contextmanager
def held_check(session, tmp_path):
    """The process of a job that waits until the block ends, and the answer that is to come."""
    begun, go = tmp_path / "begun", tmp_path / "go"
    command = f"echo $PPID > {begun}; until [ -e {shlex.quote(str(go))} ]; do sleep 0.02; done"
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(session.request, "POST", "/check", {"command": command})
        try:
            job = psutil.Process(int(wait_until(lambda: begun.exists() and begun.read_text())))
            assert job in local_jobs(session.daemon)
            yield job, answer
        finally:
            go.touch()


def test_a_running_job_outlives_the_server_and_the_next_one_starts_another(session, tmp_path):
    with held_check(session, tmp_path) as (_, answer):
        server = job_server_of(session.daemon)
        server.kill()
        wait_until(lambda: not is_running(server.pid))
        assert session.post("/check", command="echo again")["output"] == "again\n"
    assert answer.result().json["outcome"] == "passed"
    assert job_server_of(session.daemon).pid != server.pid


def test_a_killed_job_is_a_failure_that_names_the_signal(session, tmp_path):
    with held_check(session, tmp_path) as (job, answer):
        job.kill()
    assert answer.result().status == 500
    assert b"ended without a result: it was killed by signal 9" in answer.result().body


def test_jobs_leave_no_descriptor_and_no_zombie(session):
    session.request("GET", "/diff")
    server = job_server_of(session.daemon)
    before = wait_until(lambda: not server.children() and server.num_fds())
    for _ in range(5):
        assert session.request("GET", "/diff").status == 200
    wait_until(lambda: not server.children() and server.num_fds() <= before)


def test_the_server_ends_with_a_daemon_that_is_killed(session):
    session.request("GET", "/diff")
    server = job_server_of(session.daemon)
    session.daemon.kill()
    wait_until(lambda: not is_running(server.pid))
    session.daemon.start()
    assert session.request("GET", "/diff").status == 200


@on_a_reactor
async def test_more_jobs_than_its_socket_holds_wait_their_turn(reactor, archive, tmp_path):
    with closing(JobServer(reactor, reactor, {})) as server:
        spawn = partial(server.spawn, [sys.executable, "-I", "-S", str(archive), "job_server"])

        def job():
            return Deferred.fromCoroutine(run_job(spawn, "remove", {"directory": f"{tmp_path}/a"}))

        first = job()
        # The server is still starting. With its usual socket, this would take 300 jobs.
        server._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1)
        assert await gatherResults([first, *(job() for _ in range(19))]) == [{}] * 20


@on_a_reactor
async def test_a_job_that_the_server_never_began_says_so(reactor):
    with closing(JobServer(reactor, reactor, {})) as server:
        spawn = partial(server.spawn, ["/bin/sh", "-c", "head -c 1 > /dev/null"])
        with pytest.raises(JobDied, match="without a result: the job server died"):
            await run_job(spawn, "remove", {})
