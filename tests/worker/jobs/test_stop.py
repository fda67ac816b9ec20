import os
import shutil
import signal
import subprocess
import sys

import pytest

from mjolnir.system.platform import IS_LINUX
from tests.support.workers import Worker, is_running

QUIET = ">/dev/null 2>&1"
CHILD = f"sleep 60 {QUIET} & echo $!"
# macOS has no `setsid`.
SETSID = "perl -MPOSIX -e 'setsid; exec @ARGV'"
DETACHED = f"{SETSID} {sys.executable} -ISc 'import time; time.sleep(60)' {QUIET} & echo $!"
DEAF = f"trap '' TERM; sleep 60 {QUIET} & echo $!"
# Without Linux's adoption of orphans, only its process group can give this one away.
DISGUISED = f"env -i {'setsid' if IS_LINUX else ''} sleep 60 {QUIET} & echo $!"


def spawn(link, *commands):
    """The agent's pid, and those of the children that these commands leave."""
    pids = [int(link.turn(text)["text"]) for text in ("pid", *(f"run: {c}" for c in commands))]
    assert all(map(is_running, pids))
    return pids


def test_nothing_is_left_of_an_agent_that_ignores_being_asked(worker):
    pids = spawn(worker.run("stubborn"), CHILD, DETACHED, DEAF, DISGUISED)
    worker.stop()
    assert not any(map(is_running, [worker.pid, *pids]))
    assert (worker.directory / "journal").exists()


def test_what_a_killed_worker_left_is_ended(worker):
    pids = spawn(worker.run("stubborn"), CHILD, DETACHED)
    worker.kill()
    worker.stop()
    assert not any(map(is_running, pids))


@pytest.mark.slow
def test_a_wedged_worker_is_killed(worker, link):
    pids = spawn(link, DISGUISED)
    os.kill(worker.pid, signal.SIGSTOP)
    worker.stop()
    assert not any(map(is_running, [worker.pid, *pids]))


def test_a_worker_whose_directory_is_gone_is_still_found(worker, link):
    pids = spawn(link, DETACHED)
    shutil.rmtree(worker.directory)
    worker.stop()
    assert not any(map(is_running, [worker.pid, *pids]))
    assert not worker.directory.exists()


def test_a_restarted_worker_first_ends_what_the_old_one_left(worker, link):
    pids = spawn(link, DETACHED)
    worker.kill()
    worker.run().wait_for("agent_ready", resumed=True)
    assert not any(map(is_running, pids))


def test_a_restarted_agent_first_ends_what_the_old_one_left(link):
    pids = spawn(link, DISGUISED)
    link.turn("crash")
    assert not any(map(is_running, pids))


def test_other_processes_are_left_alone(archive, tmp_path, worker, link):
    neighbour = Worker(archive, tmp_path / "neighbour")
    with subprocess.Popen(["sleep", "60"]) as stranger:
        try:
            beside = neighbour.run()
            # As if the worker's id had been given out again.
            (worker.directory / "worker.lock").write_text(f"{stranger.pid:10}\n")
            worker.kill()
            worker.stop()
            assert stranger.poll() is None
            assert beside.turn("say: fine")["text"] == "fine"
            assert not beside.found("agent_stopped")
        finally:
            stranger.kill()
            neighbour.clean_up()


def test_a_descendant_with_a_mark_of_its_own_stays(worker, link):
    command = f"MJ_WORKER_MARK=own {SETSID} sh -c 'echo $$; exec sleep 60 >/dev/null 2>&1' &"
    _, independent = spawn(link, command)
    try:
        worker.stop()
        assert is_running(independent)
    finally:
        os.kill(independent, signal.SIGKILL)


def test_stopping_interrupts_the_turn_and_keeps_the_queue(worker, link):
    running, queued = link.prompt("until: never"), link.prompt("say: next")
    link.wait_for("text")
    worker.stop()
    worker.stop()
    outcome = link.ending(running)["outcome"]
    assert (outcome["kind"], outcome["reason"]) == ("interrupted", "runtime_stopped")
    assert not link.wait_for("agent_stopped")["failed"]
    assert worker.run().ending(queued)["text"] == "next"
