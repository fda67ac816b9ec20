"""An apply is all or nothing, whatever stops it."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from mjolnir.protocol.frames import WireError
from tests.support.jobs import shared_archive
from tests.support.repositories import (
    CheckpointJobs,
    Machine,
    commit,
    contents,
    git,
    git_state,
    make_repository,
    top,
    write,
)
from tests.support.small_disk import with_small_disk

LINES = "".join(f"line {number}\n" for number in range(3000))
# Runs the job's own code, and does something just before its nth rename.
INTERRUPTED = """
import os, signal, sys
from mjolnir.worker.checkout.changes.apply import apply
from mjolnir.worker.checkout.checkpoints.archive import open_archive
from mjolnir.worker.checkout.checkpoints.project_store import ProjectStore
saved, store, repository, user, left, action = eval(sys.argv[1])
def audit(event, arguments):
    global left
    if event == "os.rename" and (left := left - 1) == 0:
        exec(action)
signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
sys.addaudithook(audit)
with open_archive(saved, print) as archive:
    apply(archive, ProjectStore(store), repository, user, True, os.path.dirname(saved))
"""
KILL = "os.kill(os.getpid(), signal.SIGKILL)"


def story(archive, directory, user):
    """The user has an uncommitted edit in a file that the agent has made much longer."""
    machine = Machine(archive, directory / "machine")
    keeper = CheckpointJobs(archive, directory / "daemon", machine)
    make_repository(user, {"big.txt": LINES, "old/gone": "1\n"})
    checkout = machine.prepare(user)
    git(top(checkout), "rm", "old/gone")
    commit(top(checkout), {"big.txt": "prepended line\n" * 5000 + LINES, "new/made": "2\n"})
    write(user, {"big.txt": LINES.replace("line 2900", "mine")})
    keeper.checkpoint(checkout)

    def interrupt(rename, action):
        repository = checkout["repositories"][0]
        given = (str(keeper.saved), str(keeper.store), repository, str(user), rename, action)
        command = [sys.executable, "-B", "-c", INTERRUPTED, repr(given)]
        return subprocess.run(command, env=keeper.environment, capture_output=True, text=True)

    return SimpleNamespace(
        user=user,
        before=git_state(user),
        interrupt=interrupt,
        apply=lambda: keeper.on_checkpoint(
            "apply", checkout=checkout, directory=user, mode="commits"
        ),
        undo=lambda: keeper.run("apply_undo", directory=user).result["notices"],
    )


@pytest.fixture
def work(archive, tmp_path):
    return story(archive, tmp_path, tmp_path / "project")


def assert_applied(user):
    expected = "prepended line\n" * 5000 + LINES.replace("line 2900", "mine")
    assert (user / "big.txt").read_text() == expected
    assert (sorted(os.listdir(user)), git(user, "status", "-s")) == (
        [".git", "big.txt", "new"],
        " M big.txt",
    )
    assert not {"mjolnir-apply", "index.lock"}.intersection(os.listdir(user / ".git"))


@with_small_disk
def test_a_full_disk_changes_nothing_and_a_retry_applies(disk, tmp_path):
    work = story(shared_archive(), tmp_path, disk.path / "project")
    for room in (0, 32768):
        with disk.full(but=room), pytest.raises(WireError, match=r"No space|unable to write"):
            work.apply()
        assert git_state(work.user) == work.before
    work.apply()
    assert_applied(work.user)


@pytest.mark.slow
@pytest.mark.parametrize("renames", [[3, 7], pytest.param(range(1, 8), marks=pytest.mark.slow)])
def test_a_kill_is_undone_and_a_stop_never_leaves_half(work, renames):
    for rename in renames:
        assert work.interrupt(rename, KILL).returncode == -signal.SIGKILL
        assert (work.undo(), git_state(work.user)) == ([], work.before)
    stop = "os.kill(os.getpid(), signal.SIGTERM)"
    assert (work.interrupt(1, stop).returncode, git_state(work.user)) == (143, work.before)
    assert work.interrupt(3, stop).returncode == 0
    assert_applied(work.user)


def test_the_next_apply_undoes_a_killed_one_and_two_at_once_take_turns(work):
    work.interrupt(4, KILL)
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: work.apply(), range(2)))
    assert sorted(result["commits"] for result in results) == [0, 1]
    assert_applied(work.user)


def test_an_edit_made_after_a_kill_is_kept_and_so_is_what_was_replaced(work):
    work.interrupt(4, KILL)
    write(work.user, {"big.txt": "written since\n"})
    (notice,) = work.undo()
    assert (work.user / "big.txt").read_text() == "written since\n"
    saved = notice.removesuffix(".").rpartition(" is in ")[2]
    assert contents(saved)["big.txt"] == work.before["files"]["big.txt"]


def test_an_edit_made_during_an_apply_stops_it(work):
    ended = work.interrupt(2, "open(user + '/old/gone', 'a').write('saved just now')")
    assert "old/gone changed meanwhile" in ended.stderr
    write(
        work.user, {"old/gone": (work.user / "old/gone").read_text().removesuffix("saved just now")}
    )
    assert git_state(work.user) == work.before


def test_gits_own_lock_is_respected(work):
    write(work.user, {".git/index.lock": ""})
    with pytest.raises(WireError, match="index is locked"):
        work.apply()
    assert (work.undo(), (work.user / ".git/index.lock").exists()) == ([], True)
