import os
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from mjolnir.protocol.frames import WireError
from tests.support.without_linux import linux_only
from tests.support.workers import Worker, wait_until


@linux_only
def test_the_worker_is_detached_and_survives_a_hangup(worker, link):
    assert os.getsid(worker.pid) == worker.pid
    assert [os.readlink(f"/proc/{worker.pid}/fd/{n}") for n in (0, 1)] == [os.devnull] * 2
    os.kill(worker.pid, signal.SIGHUP)
    assert link.turn("say: alive")["text"] == "alive"
    assert link.request("describe")["pid"] == worker.pid


def test_a_running_worker_is_returned_unharmed(worker, link):
    first = worker.pid
    prompt = link.prompt("until: go")
    assert worker.start() == first
    (worker.cwd / "go").touch()
    assert link.ending(prompt)["outcome"]["kind"] == "completed"


def test_simultaneous_starts_give_one_worker(worker):
    with ThreadPoolExecutor(4) as pool:
        pids = set(pool.map(lambda _: worker.start(), range(4)))
    link = worker.attach()
    link.wait_for("agent_ready")
    assert [record["pid"] for record in link.found("worker_started")] == list(pids)


def test_a_directory_too_long_for_a_socket_address_works(archive, tmp_path):
    worker = Worker(archive, tmp_path / ("deep " * 40))
    try:
        assert worker.run().turn("say: hi")["text"] == "hi"
    finally:
        worker.clean_up()


def test_the_agent_has_the_users_umask_and_the_workers_files_are_private(worker):
    link = worker.run(umask=0o002)
    link.turn("run: touch made")
    link.turn("noise")
    assert stat.S_IMODE((worker.cwd / "made").stat().st_mode) == 0o664
    paths = [worker.directory, *worker.directory.iterdir()]
    assert {path.stat().st_mode & 0o077 for path in paths} == {0}
    assert stat.S_IMODE((worker.directory / "worker.sock").stat().st_mode) == 0o600


@linux_only
def test_a_secret_reaches_the_agent_but_no_file_or_command_line(worker):
    secret = "hunter2-hunter2"
    link = worker.run(environment={"SOME_API_KEY": secret})
    assert link.turn('run: printf %s "$SOME_API_KEY" | wc -c')["text"].strip() == "15"
    files = [path for path in worker.directory.rglob("*") if path.is_file()]
    files += [Path(f"/proc/{worker.pid}", name) for name in ("cmdline", "environ")]
    assert not [path for path in files if secret.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"harness": "nonesuch"}, "no harness of kind 'nonesuch'"),
        ({"command": None}, "needs a command"),
        ({"environment": {"MJ_TURN_STALL_TIMEOUT_MS": "soon"}}, "MJ_TURN_STALL_TIMEOUT_MS must"),
        ({"commands": [{"command_id": "a", "kind": "dance"}]}, "no command of kind 'dance'"),
        ({"seed": {}}, "exited with status 1 .*KeyError"),
    ],
)
def test_a_worker_that_cannot_start_says_why(worker, changes, cause):
    with pytest.raises(WireError, match=cause):
        worker.start(**changes)


def test_an_older_epoch_cannot_start_over_a_newer_journal(worker):
    worker.start(epoch=2)
    worker.stop()
    with pytest.raises(WireError, match="epoch 2") as refusal:
        worker.start(epoch=1)
    assert refusal.value.code == "stale"


@linux_only
def test_an_idle_worker_is_small_and_sleeps_with_no_timer(worker, link):
    link.turn("say: hi")
    status = Path(f"/proc/{worker.pid}/status").read_text()
    assert int(status.partition("VmRSS:")[2].split()[0]) < 28_000
    assert "libssl" not in Path(f"/proc/{worker.pid}/maps").read_text()

    def timeout_of_the_wait():
        # The number of epoll_wait, then its arguments. The fourth is the timeout.
        call = Path(f"/proc/{worker.pid}/syscall").read_text().split()
        return call[4] if len(call) > 4 else ""

    try:
        timeout_of_the_wait()
    except OSError:
        pytest.skip("this kernel does not show a process's system call")
    wait_until(lambda: timeout_of_the_wait().endswith("ffffffff"))
